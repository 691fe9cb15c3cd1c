{{- $tls := hasKey (include "memstream.process" (list $ "query") | fromJson).secrets "tls_cert_file" }}
apiVersion: v1
kind: Service
metadata:
  {{- include "memstream.metadata" (list $ "query") | nindent 2 }}
  annotations: {{ toJson .Values.service.annotations }}
spec:
  type: {{ .Values.service.type }}
  selector:
    {{- include "memstream.selector" (list $ "query") | nindent 4 }}
  ports:
    - {name: http, port: 8480, targetPort: memstream-http, appProtocol: {{ ternary "https" "http" $tls }}}
    - {name: grpc, port: 8481, targetPort: memstream-grpc, appProtocol: {{ ternary "https" "kubernetes.io/h2c" $tls }}}
