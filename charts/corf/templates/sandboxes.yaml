{{- /* The resources that sandboxes need, even with a gateway outside the cluster. They are kept at an uninstall, as pods and workspaces are. */}}
{{- $namespace := include "corf.sandboxNamespace" . | quote }}
{{- if .Values.sandboxes.createNamespace }}
apiVersion: v1
kind: Namespace
metadata:
  name: {{ $namespace }}
  labels: {{- include "corf.labels" . | nindent 4 }}
    pod-security.kubernetes.io/enforce: {{ .Values.sandboxes.podSecurity | default "restricted" }}
  annotations: {helm.sh/resource-policy: keep}
{{- end }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: deny-all
  namespace: {{ $namespace }}
  labels: {{- include "corf.labels" . | nindent 4 }}
  annotations: {helm.sh/resource-policy: keep}
spec:
  podSelector: {}
  policyTypes: [Ingress, Egress]
---
# This owns the pods, since kubectl drain refuses pods without a controller. Deleting it deletes them all.
apiVersion: v1
kind: ConfigMap
metadata:
  name: sandboxes
  namespace: {{ $namespace }}
  labels: {{- include "corf.labels" . | nindent 4 }}
  annotations: {helm.sh/resource-policy: keep}
---
apiVersion: v1
kind: ResourceQuota
metadata:
  name: sandboxes
  namespace: {{ $namespace }}
  labels: {{- include "corf.labels" . | nindent 4 }}
  annotations: {helm.sh/resource-policy: keep}
spec:
  hard:
    {{- range $resource, $amount := .Values.sandboxes.quota }}
    {{ $resource }}: {{ quote $amount }}
    {{- end }}
{{- with .Values.sandboxes.workspaces }}
{{- if not (or .existingClaim (include "corf.claimEach" $)) }}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: {{ include "corf.claim" $ }}
  namespace: {{ $namespace }}
  labels: {{- include "corf.labels" $ | nindent 4 }}
  annotations: {helm.sh/resource-policy: keep}
spec:
  accessModes: [{{ .accessMode }}]
  {{- with .storageClass }}
  storageClassName: {{ quote . }}
  {{- end }}
  resources:
    requests: {storage: {{ .size }}}
{{- end }}
{{- end }}
