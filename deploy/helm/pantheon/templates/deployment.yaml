{{- $ports := include "pantheon.ports" . | fromYaml }}
{{- $unlistSeconds := 5 -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "pantheon.metadata" . | nindent 2 }}
spec:
  replicas: {{ .Values.replicas }}
  strategy:
    rollingUpdate: { maxUnavailable: 0, maxSurge: 1 }
  selector:
    matchLabels:
      {{- include "pantheon.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "pantheon.selector" . | nindent 8 }}
      {{- with .Values.podAnnotations }}
      annotations: {{ toJson . }}
      {{- end }}
    spec:
      automountServiceAccountToken: false
      # A Service named `pantheon` would otherwise set variables that look like the engine's.
      enableServiceLinks: false
      # Makes the pause container the init process, which reaps what git and the agents leave behind.
      shareProcessNamespace: true
      # The last ten are for handing unfinished jobs back.
      terminationGracePeriodSeconds: {{ add $unlistSeconds .Values.drainSeconds 10 }}
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        # The agents' confinement needs no more than this allows.
        seccompProfile: { type: RuntimeDefault }
      {{- with .Values.image.pullSecrets }}
      imagePullSecrets:
        {{- range . }}
        - name: {{ quote . }}
        {{- end }}
      {{- end }}
      {{- range $field := list "nodeSelector" "tolerations" "affinity" }}
      {{- with get $.Values $field }}
      {{ $field }}: {{ toJson . }}
      {{- end }}
      {{- end }}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- include "pantheon.selector" . | nindent 14 }}
      containers:
        - name: engine
          {{- with .Values.image }}
          image: {{ print .repository (contains ":" .tag | ternary "@" ":") .tag | quote }}
          imagePullPolicy: {{ .pullPolicy }}
          {{- end }}
          env:
            - { name: PANTHEON_LISTEN, value: "0.0.0.0:{{ $ports.api }}" }
            {{- with $ports.admin }}
            - { name: PANTHEON_ADMIN_LISTEN, value: "0.0.0.0:{{ . }}" }
            {{- end }}
            {{- with $ports.metrics }}
            - { name: PANTHEON_METRICS_LISTEN, value: "0.0.0.0:{{ . }}" }
            {{- end }}
            # Below the volume's root, which is open to all, so that the engine makes it private.
            - { name: PANTHEON_DATA_DIR, value: /var/lib/pantheon/data/engine }
            - { name: PANTHEON_DRAIN_SECS, value: "{{ .Values.drainSeconds }}" }
            {{- if .Values.prompts.secret }}
            - { name: PANTHEON_PROMPTS_DIR, value: /etc/pantheon/prompts }
            {{- end }}
            {{- range $name, $_ := .Values.secrets }}
            - { name: {{ $name }}_FILE, value: /etc/pantheon/secrets/{{ $name }} }
            {{- end }}
            {{- range $name, $value := .Values.settings }}
            {{- /* As JSON, a million is not 1e+06. Kubernetes would expand $(…), and turn $$ into $. */}}
            {{- $text := kindIs "string" $value | ternary $value (toJson $value) | replace "$" "$$" }}
            - { name: {{ quote $name }}, value: {{ toJson $text }} }
            {{- end }}
          ports:
            {{- range $name, $port := $ports }}
            - { name: {{ $name }}, containerPort: {{ $port }} }
            {{- end }}
          # Ten minutes, for a migration.
          startupProbe:
            httpGet: { path: /healthz, port: api }
            periodSeconds: 2
            failureThreshold: 300
          # Not /readyz: a restart does not bring a database back.
          livenessProbe:
            httpGet: { path: /healthz, port: api }
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: { path: /readyz, port: api }
            periodSeconds: 5
            timeoutSeconds: 4
            failureThreshold: 2
          # Serves on until the Service has stopped sending requests here.
          lifecycle:
            preStop:
              sleep: { seconds: {{ $unlistSeconds }} }
          terminationMessagePolicy: FallbackToLogsOnError
          resources: {{ toJson .Values.resources }}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: { drop: [ALL] }
            readOnlyRootFilesystem: true
          volumeMounts:
            - { name: data, mountPath: /var/lib/pantheon/data }
            - { name: tmp, mountPath: /tmp }
            - { name: secrets, mountPath: /etc/pantheon/secrets, readOnly: true }
            {{- if .Values.prompts.secret }}
            - { name: prompts, mountPath: /etc/pantheon/prompts, readOnly: true }
            {{- end }}
      volumes:
        - name: data
          emptyDir: { sizeLimit: {{ .Values.cacheSize }} }
        # SSH keys are written here, and should reach no disk.
        - name: tmp
          emptyDir: { medium: Memory }
        - name: secrets
          projected:
            sources:
              {{- range $name, $secret := .Values.secrets }}
              - secret:
                  name: {{ quote $secret.name }}
                  items: [{ key: {{ quote $secret.key }}, path: {{ $name }} }]
              {{- end }}
        {{- if .Values.prompts.secret }}
        - name: prompts
          secret:
            secretName: {{ quote .Values.prompts.secret }}
            {{- with .Values.prompts.paths }}
            items:
              {{- range $key, $path := . }}
              - { key: {{ quote $key }}, path: {{ quote $path }} }
              {{- end }}
            {{- end }}
        {{- end }}
