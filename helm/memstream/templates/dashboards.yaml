{{- with .Values.monitoring.dashboards }}
{{- if .enabled }}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "memstream.metadata" (list $ "dashboards") | nindent 2 }}
    {{- range $name, $value := .labels }}
    {{ $name }}: {{ quote $value }}
    {{- end }}
  annotations: {{ toJson .annotations }}
data:
  {{- /* Grafana's sidecar puts the files of all ConfigMaps into one folder. */}}
  {{- range $path, $bytes := $.Files.Glob "files/*.json" }}
  memstream-{{ base $path }}: {{ toString $bytes | toJson }}
  {{- end }}
{{- end }}
{{- end }}
