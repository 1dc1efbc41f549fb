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

{{/* Helm reads a tag like 20261226 as a float, which it would print with an exponent. */}}
{{- define "laycan.image" -}}
{{- $tag := .Values.image.tag | default .Chart.AppVersion -}}
{{- if and (kindIs "float64" $tag) (eq (floor $tag) $tag) }}{{ $tag = int64 $tag }}{{ end -}}
{{ .Values.image.repository }}:{{ $tag }}
{{- end }}

{{- define "laycan.ui.selector" -}}
app.kubernetes.io/name: laycan-ui
{{- end }}

{{- define "laycan.ui.metadata" -}}
name: laycan-ui
namespace: {{ .Release.Namespace }}
labels:
  {{- include "laycan.labels" . | nindent 2 }}
{{- end }}

{{- define "laycan.isOnGKE" -}}
{{ if or (contains "-gke" .Capabilities.KubeVersion.Version) (.Capabilities.APIVersions.Has "networking.gke.io/v1") }}true{{ end }}
{{- end }}

{{/*
The groups of queueReaders, as a JSON list. A rendering that cannot look at the cluster may be for
an existing install, so it never narrows them.
*/}}
{{- define "laycan.queueReaders" -}}
{{- $groups := .Values.queueReaders | default list }}
{{- if kindIs "string" $groups }}
{{- if ne $groups "auto" }}{{ fail "queueReaders must be a list of groups, or auto" }}{{ end }}
{{- $groups = list "system:authenticated" }}
{{- with lookup "rbac.authorization.k8s.io/v1" "ClusterRoleBinding" "" "laycan-queue-reader" }}
{{- $groups = list }}
{{- range .subjects }}
{{- if eq .kind "Group" }}{{ $groups = append $groups .name }}{{ end }}
{{- end }}
{{- else }}
{{- if and (include "laycan.isOnGKE" .) (lookup "v1" "Namespace" "" "kube-system") }}
{{- $groups = list "system:serviceaccounts" }}
{{- end }}
{{- end }}
{{- end }}
{{- toJson $groups }}
{{- end }}

{{- define "laycan.hasWebhook" -}}
{{ if and .Values.pods.enabled .Values.pods.webhook }}true{{ end }}
{{- end }}

{{/*
Every kind of workload, as a JSON list: the built-in rows, and those of workloads.kinds, which
replace a row of the same group and kind. Each row gains `group` and `version`.
*/}}
{{- define "laycan.kinds" -}}
{{- $rows := dict }}
{{- range $row := concat (.Files.Get "files/kinds.yaml" | fromYamlArray) (.Values.workloads.kinds | default list) }}
{{- range $field := list "apiVersion" "kind" "resource" "suspend" "pods" }}
{{- if not (get $row $field) }}
{{- fail (printf "workloads.kinds: the row %s has no %s" (toJson $row) $field) }}
{{- end }}
{{- end }}
{{- $group := contains "/" $row.apiVersion | ternary (dir $row.apiVersion) "" }}
{{- $_ := set $rows (printf "%s/%s" $group $row.kind) (merge (dict "group" $group "version" (base $row.apiVersion)) $row) }}
{{- end }}
{{- $sorted := list }}
{{- range $rows }}
{{- $sorted = append $sorted . }}
{{- end }}
{{- toJson $sorted }}
{{- end }}

{{/* Admission rules for every kind of workload. Takes the chart's context and the operations. */}}
{{- define "laycan.workloadRules" -}}
{{- $operations := index . 1 }}
{{- range include "laycan.kinds" (index . 0) | fromJsonArray }}
- apiGroups: [{{ quote .group }}]
  apiVersions: [{{ .version }}]
  resources: [{{ .resource }}]
  operations: [{{ $operations }}]
{{- end }}
{{- end }}

{{/* Admission rules for Reservations and for every kind of workload. */}}
{{- define "laycan.bookingRules" -}}
- apiGroups: [laycan.dev]
  apiVersions: [v1alpha1]
  resources: [reservations]
  operations: [CREATE, UPDATE]
{{- include "laycan.workloadRules" (list . "CREATE, UPDATE") }}
{{- end }}
