apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: laycan-view
  labels:
    {{- include "laycan.labels" . | nindent 4 }}
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
  - apiGroups: [laycan.dev]
    resources: [queues, reservations, usagerecords, yarnclusters]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: laycan-edit
  labels:
    {{- include "laycan.labels" . | nindent 4 }}
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
rules:
  # Not reservations/status: whoever writes that grants bookings.
  - apiGroups: [laycan.dev]
    resources: [reservations]
    verbs: [get, list, watch, create, update, patch, delete, deletecollection]
---
# Bound to nobody: it shows what laycan's own identity may see in Hadoop.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: laycan-yarn-client
  labels:
    {{- include "laycan.labels" . | nindent 4 }}
rules:
  - apiGroups: [laycan.dev]
    resources: [yarnclusters/apps, yarnclusters/proxy]
    verbs: [get]
{{- with include "laycan.queueReaders" . | fromJsonArray }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: laycan-queue-reader
  labels:
    {{- include "laycan.labels" $ | nindent 4 }}
rules:
  - apiGroups: [laycan.dev]
    resources: [queues]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: laycan-queue-reader
  labels:
    {{- include "laycan.labels" $ | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: laycan-queue-reader
subjects:
  {{- range . }}
  - apiGroup: rbac.authorization.k8s.io
    kind: Group
    name: {{ quote . }}
  {{- end }}
---
# The way from `laycan fit`, `timeline` and `ui` to the operator, which checks each caller itself.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: laycan-queue-reader
  namespace: {{ $.Release.Namespace }}
  labels:
    {{- include "laycan.labels" $ | nindent 4 }}
rules:
  - apiGroups: [""]
    resources: [services/proxy]
    resourceNames: [{{ if $.Values.tls.secretName }}"https:laycan:http"{{ else }}"laycan:http"{{ end }}]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: laycan-queue-reader
  namespace: {{ $.Release.Namespace }}
  labels:
    {{- include "laycan.labels" $ | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: laycan-queue-reader
subjects:
  {{- range . }}
  - apiGroup: rbac.authorization.k8s.io
    kind: Group
    name: {{ quote . }}
  {{- end }}
{{- end }}
