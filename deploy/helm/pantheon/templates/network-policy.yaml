{{- with .Values.networkPolicy }}
{{- if .enabled -}}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "pantheon.metadata" $ | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "pantheon.selector" $ | nindent 6 }}
  # Both ways, all that no rule allows is denied.
  policyTypes: [Ingress, Egress]
  ingress:
    {{- range $name, $port := include "pantheon.ports" $ | fromYaml }}
    {{- /* A rule with an empty `from` would let everyone in. */}}
    {{- with (get $.Values.networkPolicy $name).from }}
    - ports: [{ protocol: TCP, port: {{ $port }} }]
      from: {{ toJson . }}
    {{- end }}
    {{- end }}
  egress:
    - ports: [{ protocol: UDP, port: 53 }, { protocol: TCP, port: 53 }]
      to: {{ toJson .dns.to }}
    {{- range concat (list .database .model .git) .others }}
    {{- include "pantheon.wayOut" . | nindent 4 }}
    {{- end }}
{{- end }}
{{- end }}
