apiVersion: v1
kind: Service
metadata:
  {{- include "pantheon.metadata" . | nindent 2 }}
spec:
  selector:
    {{- include "pantheon.selector" . | nindent 4 }}
  ports:
    {{- range $name, $port := include "pantheon.ports" . | fromYaml }}
    - { name: {{ $name }}, port: {{ $port }}, targetPort: {{ $name }} }
    {{- end }}
