{{- with .Values.ingress }}
{{- if .enabled -}}
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  {{- include "pantheon.metadata" $ | nindent 2 }}
  {{- with .annotations }}
  annotations: {{ toJson . }}
  {{- end }}
spec:
  {{- with .className }}
  ingressClassName: {{ quote . }}
  {{- end }}
  tls:
    - secretName: {{ quote .tlsSecret }}
      hosts: {{ list .host .adminHost | compact | toJson }}
  rules:
    {{- range $port, $host := dict "api" .host "admin" .adminHost }}
    {{- if $host }}
    - host: {{ quote $host }}
      http:
        paths:
          - path: /
            pathType: Prefix
            backend:
              service: { name: {{ include "pantheon.name" $ }}, port: { name: {{ $port }} } }
    {{- end }}
    {{- end }}
{{- end }}
{{- end }}
