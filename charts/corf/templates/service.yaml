apiVersion: v1
kind: Service
metadata: {{- include "corf.metadata" . | nindent 2 }}
  annotations: {{ toJson .Values.service.annotations }}
spec:
  type: {{ .Values.service.type }}
  selector: {{- include "corf.selector" . | nindent 4 }}
  ports:
    - {name: gateway, port: 18789, targetPort: gateway}
---
# Apart, since its port asks for no token, and must not go wherever the other is published.
apiVersion: v1
kind: Service
metadata:
  name: {{ include "corf.name" . }}-ops
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "corf.labels" . | nindent 4 }}
    app.kubernetes.io/component: ops
spec:
  # A gateway that is not ready is then scraped, and seen to be down.
  publishNotReadyAddresses: true
  selector: {{- include "corf.selector" . | nindent 4 }}
  ports:
    - {name: ops, port: 9464, targetPort: ops}
