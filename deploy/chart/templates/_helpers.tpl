{{/*
Objects are named `laycan` whatever the release is called: a cluster has one ledger, so it
takes one install.
*/}}
{{- define "laycan.selector" -}}
app.kubernetes.io/name: laycan
{{- end }}

{{- define "laycan.labels" -}}
{{ include "laycan.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
{{- end }}

{{/* The metadata of a namespaced object. */}}
{{- define "laycan.metadata" -}}
name: laycan
namespace: {{ .Release.Namespace }}
labels:
  {{- include "laycan.labels" . | nindent 2 }}
{{- end }}

{{- define "laycan.hasWebhook" -}}
{{ if and .Values.pods.enabled .Values.pods.webhook }}true{{ end }}
{{- end }}
