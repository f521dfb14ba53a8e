{{- if not .Values.token.existingSecret }}
{{- $stored := lookup "v1" "Secret" .Release.Namespace (include "corf.name" .) }}
apiVersion: v1
kind: Secret
metadata: {{- include "corf.metadata" . | nindent 2 }}
  annotations:
    # Paired devices, on the volume that also stays, depend on it.
    helm.sh/resource-policy: keep
data:
  token: {{ dig "data" "token" (randAlphaNum 48 | b64enc) $stored }}
{{- end }}
