{{- if .Values.topics.enabled }}
{{- $process := include "memstream.process" (list $ "topics") | fromJson }}
apiVersion: batch/v1
kind: Job
metadata:
  {{- include "memstream.metadata" (list $ "topics") | nindent 2 }}
  annotations:
    # It is kept afterwards, because its log names the topics that differ from their definition.
    helm.sh/hook: pre-install,pre-upgrade
    helm.sh/hook-delete-policy: before-hook-creation
spec:
  backoffLimit: 3
  activeDeadlineSeconds: {{ int $process.startupSeconds }}
  ttlSecondsAfterFinished: 86400
  template:
    {{- include "memstream.pod" (list $ $process) | nindent 4 }}
      restartPolicy: Never
      containers:
        - {{ include "memstream.container" (list $ $process) | indent 10 | trim }}
{{- end }}
