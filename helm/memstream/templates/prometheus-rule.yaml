{{- with .Values.monitoring.rules }}
{{- if .enabled }}
{{- $text := required "files/rules.yaml is missing" ($.Files.Get "files/rules.yaml") }}
{{- $text = replace `job="memstream"` (printf "job=%q" (include "memstream.job" $)) $text }}
{{- $spec := replace "docs/runbook.md" .runbookUrl $text | fromYaml }}
{{- $labels := merge (dict) .alertLabels (dict "namespace" $.Release.Namespace) }}
{{- range $spec.groups }}
{{- range .rules }}
{{- if .alert }}{{ $_ := merge .labels $labels }}{{ end }}
{{- end }}
{{- end }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "memstream.metadata" (list $ "rules") | nindent 2 }}
    {{- range $name, $value := .labels }}
    {{ $name }}: {{ quote $value }}
    {{- end }}
spec:
  {{- toYaml $spec | nindent 2 }}
{{- end }}
{{- end }}
