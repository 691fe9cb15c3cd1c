{{- with .Values.networkPolicy }}
{{- if .enabled }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "memstream.metadata" (list $ "network") | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "memstream.release" $ | nindent 6 }}
    matchExpressions:  # a sidecar's pod is the application's, whose traffic the chart cannot know
      - {key: app.kubernetes.io/component, operator: NotIn, values: [sidecar]}
  policyTypes: [Ingress{{ if .egress }}, Egress{{ end }}]
  {{- /* A rule with nobody under `from` would admit everybody. */}}
  ingress:
    {{- with .clients }}
    - from: {{ toJson . }}
      ports: [{port: 8480}, {port: 8481}]
    {{- end }}
    {{- with .scrapers }}
    - from: {{ toJson . }}
      ports: [{port: 8480}, {port: 9100}]
    {{- end }}
  {{- with .egress }}
  egress:
    - ports: [{port: 53, protocol: UDP}, {port: 53, protocol: TCP}]
    {{- range . }}
    - {{ toJson . }}
    {{- end }}
  {{- end }}
{{- end }}
{{- end }}
