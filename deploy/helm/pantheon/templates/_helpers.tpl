{{- define "pantheon.name" -}}
{{ contains "pantheon" .Release.Name | ternary .Release.Name (print .Release.Name "-pantheon") | trunc 55 | trimSuffix "-" }}
{{- end }}

{{- define "pantheon.selector" -}}
app.kubernetes.io/name: pantheon
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "pantheon.metadata" -}}
name: {{ include "pantheon.name" . }}
labels:
  {{- include "pantheon.selector" . | nindent 2 }}
  app.kubernetes.io/managed-by: {{ .Release.Service }}
  helm.sh/chart: {{ .Chart.Name }}-{{ .Chart.Version }}
{{- end }}

{{/* The listeners that are on, by name, with their ports. */}}
{{- define "pantheon.ports" -}}
api: 7420
{{- if .Values.admin.enabled }}
admin: 7421
{{- end }}
{{- if .Values.metrics.enabled }}
metrics: 7422
{{- end }}
{{- end }}

{{/* An egress rule, from `to` and `ports`. Kubernetes would take an empty list of either to mean all. */}}
{{- define "pantheon.wayOut" -}}
{{- if .ports -}}
- ports:
    {{- range .ports }}
    - { protocol: TCP, port: {{ . }} }
    {{- end }}
  to:
    {{- with .to }}
    {{- toYaml . | nindent 4 }}
    {{- else }}
    # Without private ranges, and those of the clouds' metadata services.
    - ipBlock:
        cidr: 0.0.0.0/0
        except: [10.0.0.0/8, 100.64.0.0/10, 168.63.129.16/32, 169.254.0.0/16, 172.16.0.0/12, 192.168.0.0/16]
    - ipBlock:
        cidr: "::/0"
        except: ["fc00::/7", "fe80::/10"]
    {{- end }}
{{- end }}
{{- end }}
