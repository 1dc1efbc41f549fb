{{- if .Values.monitoring.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  {{- include "laycan.metadata" . | nindent 2 }}
    {{- with .Values.monitoring.labels }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
spec:
  selector:
    matchLabels:
      {{- include "laycan.selector" . | nindent 6 }}
  podMetricsEndpoints:
    - port: http
      # Or the `namespace` of an unreadable object would be replaced by the operator's own.
      honorLabels: true
      {{- if .Values.tls.secretName }}
      scheme: https
      tlsConfig:
        {{- toYaml .Values.monitoring.tlsConfig | nindent 8 }}
      {{- end }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "laycan.metadata" . | nindent 2 }}
    {{- with .Values.monitoring.labels }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
spec:
  {{- .Files.Get "files/alerts.yaml" | nindent 2 }}
---
# The sidecar of Grafana's chart loads the ConfigMaps that have this label.
apiVersion: v1
kind: ConfigMap
metadata:
  name: laycan-dashboard
  namespace: {{ .Release.Namespace }}
  labels:
    {{- include "laycan.labels" . | nindent 4 }}
    grafana_dashboard: "1"
data:
  laycan.json: |
    {{- .Files.Get "files/dashboard.json" | trim | nindent 4 }}
{{- end }}
