{{- if .Values.ui.enabled }}
# Bound to no role: every read and write is made with the viewer's own token.
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "laycan.ui.metadata" . | nindent 2 }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "laycan.ui.metadata" . | nindent 2 }}
spec:
  replicas: {{ .Values.ui.replicas }}
  selector:
    matchLabels:
      {{- include "laycan.ui.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "laycan.ui.selector" . | nindent 8 }}
    spec:
      serviceAccountName: laycan-ui
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      {{- range $key := list "imagePullSecrets" "nodeSelector" "tolerations" }}
      {{- if get $.Values $key }}
      {{- pick $.Values $key | toYaml | nindent 6 }}
      {{- end }}
      {{- end }}
      containers:
        - name: ui
          image: {{ include "laycan.image" . }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            - ui
            - --behind-proxy
            - --listen={{ .Values.listenAddress }}:8080
            - --namespace=default
            - --operator-namespace={{ .Release.Namespace }}
          ports:
            - name: http
              containerPort: 8080
          readinessProbe:
            httpGet:
              path: /
              port: http
          resources:
            {{- toYaml .Values.ui.resources | nindent 12 }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          terminationMessagePolicy: FallbackToLogsOnError
---
# Its own, so that it shares no origin with the pages that the YARN proxy passes on.
apiVersion: v1
kind: Service
metadata:
  {{- include "laycan.ui.metadata" . | nindent 2 }}
spec:
  selector:
    {{- include "laycan.ui.selector" . | nindent 4 }}
  ports:
    - name: http
      port: 8080
      targetPort: http
{{- end }}
