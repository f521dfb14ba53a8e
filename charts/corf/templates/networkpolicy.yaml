{{- define "corf.namespaces" -}}
- namespaceSelector:
    matchExpressions:
      - {key: kubernetes.io/metadata.name, operator: {{ first . }}, values: [{{ include "corf.sandboxNamespace" (last .) | quote }}]}
{{- end }}

{{- $others := include "corf.namespaces" (list "NotIn" .) | fromYamlArray }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {{- include "corf.metadata" . | nindent 2 }}
spec:
  podSelector:
    matchLabels: {{- include "corf.selector" . | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    - ports: [{port: 18789}]
      from: {{- .Values.networkPolicy.clients | default $others | toYaml | nindent 8 }}
    - ports: [{port: 9464}]
      from: {{- .Values.networkPolicy.scrapers | default $others | toYaml | nindent 8 }}
    # Open, so that only a sandbox's own policy can be what blocks its probe. Nothing is served here.
    - ports: [{port: 18790}]
      from: {{- include "corf.namespaces" (list "In" .) | nindent 8 }}
