{{- /* The mistakes that values.schema.json cannot explain. */ -}}

{{- if not (and .Values.image.repository .Values.image.tag) }}
{{- fail "Set image.repository and image.tag to your own build of engine/Dockerfile." }}
{{- end }}

{{- $owned := dict
  "PANTHEON_ADMIN_LISTEN" "Set admin.enabled."
  "PANTHEON_DATA_DIR" "It holds only caches, whose bound is cacheSize."
  "PANTHEON_DRAIN_SECS" "Set drainSeconds."
  "PANTHEON_LISTEN" "The Service has port 7420."
  "PANTHEON_METRICS_LISTEN" "Set metrics.enabled."
  "PANTHEON_PROMPTS_DIR" "Set prompts.secret."
}}
{{- range $name, $_ := .Values.settings }}
{{- if hasKey $owned $name }}
{{- fail (printf "settings.%s is the chart's own. %s" $name (get $owned $name)) }}
{{- end }}
{{- if regexMatch "_(KEY|TOKEN|PASSWORD|SECRET|DATABASE_URL)$" $name }}
{{- fail (printf "settings.%s would show a secret in the pod's description. Put it in a Secret, and name that in secrets.%s." $name $name) }}
{{- end }}
{{- if hasKey $.Values.secrets (trimSuffix "_FILE" $name) }}
{{- fail (printf "%s is in both settings and secrets. Remove one." $name) }}
{{- end }}
{{- end }}
{{- range $name, $_ := .Values.secrets }}
{{- if not (regexMatch "^[A-Z][A-Z0-9_]*$" $name) }}
{{- fail (printf "secrets.%s is not a variable's name, such as GITHUB_TOKEN." $name) }}
{{- end }}
{{- end }}

{{- with .Values.ingress }}
{{- if and .enabled (not (and .host .tlsSecret)) }}
{{- fail "The Ingress needs ingress.host, and ingress.tlsSecret, since every request carries a token." }}
{{- end }}
{{- if and .enabled .adminHost (not $.Values.admin.enabled) }}
{{- fail "ingress.adminHost needs admin.enabled." }}
{{- end }}
{{- end }}

{{- with .Values.networkPolicy }}
{{- if .enabled }}
{{- if not (and .database.to .database.ports) }}
{{- fail "Name your PostgreSQL in networkPolicy.database.to, such as [{ipBlock: {cidr: 10.0.0.5/32}}], and keep its ports." }}
{{- end }}
{{- if and $.Values.ingress.enabled (not .api.from) }}
{{- fail "The Ingress could not reach the engine. Name its controller in networkPolicy.api.from." }}
{{- end }}
{{- if and $.Values.ingress.enabled $.Values.ingress.adminHost (not .admin.from) }}
{{- fail "The Ingress could not reach the admin page. Name its controller in networkPolicy.admin.from." }}
{{- end }}
{{- if and $.Values.metrics.enabled (not .metrics.from) }}
{{- fail "Nothing could read the metrics. Name your Prometheus in networkPolicy.metrics.from." }}
{{- end }}
{{- end }}
{{- end }}
