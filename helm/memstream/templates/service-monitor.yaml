{{- with .Values.monitoring.serviceMonitor }}
{{- if .enabled }}
{{- $monitor := . }}
apiVersion: v1
kind: Service
metadata:
  {{- include "memstream.metadata" (list $ "metrics") | nindent 2 }}
spec:
  clusterIP: None
  selector:
    {{- include "memstream.release" $ | nindent 4 }}
  # By number, since older Kubernetes does not resolve the port names of an init container, which the sidecar is.
  # Every pod is therefore listed under both, and the ServiceMonitor keeps those that listen on each.
  ports:
    - {name: service, port: 8480, targetPort: 8480}
    - {name: worker, port: 9100, targetPort: 9100}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  {{- include "memstream.metadata" (list $ "metrics") | nindent 2 }}
    {{- range $name, $value := .labels }}
    {{ $name }}: {{ quote $value }}
    {{- end }}
spec:
  selector:
    matchLabels:
      {{- include "memstream.selector" (list $ "metrics") | nindent 6 }}
  endpoints:
    {{- $tls := hasKey (include "memstream.process" (list $ "query") | fromJson).secrets "tls_cert_file" }}
    {{- range $port, $components := dict "service" (list "query" "sidecar") "worker" (keys $.Values.stages | sortAlpha) }}
    - port: {{ $port }}
      interval: {{ $monitor.interval }}
      {{- if and $tls (eq $port "service") }}
      scheme: https
      tlsConfig: {{ toJson (required "set monitoring.serviceMonitor.tlsConfig: Prometheus calls pods by address, so it needs the certificate's serverName" ($monitor.tlsConfig | default nil)) }}
      {{- end }}
      relabelings:
        - {action: keep, regex: {{ join "|" $components | quote }}, sourceLabels: [__meta_kubernetes_pod_label_app_kubernetes_io_component]}
        - {action: replace, targetLabel: job, replacement: {{ include "memstream.job" $ }}}
        - {action: replace, targetLabel: component, sourceLabels: [__meta_kubernetes_pod_label_app_kubernetes_io_component]}
    {{- end }}
{{- end }}
{{- end }}
