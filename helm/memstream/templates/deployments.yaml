{{- range $name := concat (list "query") (include "memstream.stages" . | fromJsonArray) (ternary (list "sidecar") list .Values.sidecar.enabled) }}
{{- $process := include "memstream.process" (list $ $name) | fromJson }}
{{- $scaled := and $process.autoscaling.enabled (include "memstream.scales" $name) }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "memstream.metadata" (list $ $name) | nindent 2 }}
spec:
  {{- if not $scaled }}
  replicas: {{ int $process.replicas }}
  {{- end }}
  {{- if eq $name "sweeper" }}
  strategy: {type: Recreate}
  {{- else }}
  strategy:
    type: RollingUpdate
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  {{- end }}
  selector:
    matchLabels:
      {{- include "memstream.selector" (list $ $name) | nindent 6 }}
  template:
    {{- include "memstream.pod" (list $ $process) | nindent 4 }}
      {{- if eq $name "sidecar" }}
      # An init container that keeps running is ready before the application starts, and stops after it.
      initContainers:
        - restartPolicy: Always
          {{- include "memstream.container" (list $ $process) | nindent 10 }}
      containers:
        - {{ toJson (required "set sidecar.container" ($process.container | default nil)) }}
      {{- else }}
      containers:
        - {{ include "memstream.container" (list $ $process) | indent 10 | trim }}
      {{- end }}
{{- if or $scaled (gt (int $process.replicas) 1) }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "memstream.metadata" (list $ $name) | nindent 2 }}
spec:
  maxUnavailable: {{ toJson $process.maxUnavailable }}
  unhealthyPodEvictionPolicy: AlwaysAllow  # or an outage of the store would block every drain
  selector:
    matchLabels:
      {{- include "memstream.selector" (list $ $name) | nindent 6 }}
{{- end }}
{{- end }}
