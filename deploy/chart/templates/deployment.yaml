apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "laycan.metadata" . | nindent 2 }}
spec:
  replicas: {{ .Values.replicas }}
  selector:
    matchLabels:
      {{- include "laycan.selector" . | nindent 6 }}
  strategy:
    rollingUpdate:
      maxSurge: 1
      maxUnavailable: 0
  template:
    metadata:
      labels:
        {{- include "laycan.labels" . | nindent 8 }}
        {{- with .Values.podLabels }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
      {{- if or .Values.podAnnotations .Values.workloads.kinds }}
      annotations:
        {{- with .Values.workloads.kinds }}
        # The operator reads the file only when it starts.
        checksum/workload-kinds: {{ toYaml . | sha256sum | quote }}
        {{- end }}
        {{- with .Values.podAnnotations }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
      {{- end }}
    spec:
      serviceAccountName: laycan
      # Service links would set LAYCAN_* variables, which is the operator's own prefix.
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- include "laycan.selector" . | nindent 14 }}
      {{- range $key := list "imagePullSecrets" "priorityClassName" "nodeSelector" "tolerations" "affinity" }}
      {{- if get $.Values $key }}
      {{- pick $.Values $key | toYaml | nindent 6 }}
      {{- end }}
      {{- end }}
      containers:
        - name: laycan
          image: {{ include "laycan.image" . }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            - run
            - --listen={{ .Values.listenAddress }}:8080
            - --log-format={{ .Values.log.format }}
            - --lease-duration={{ .Values.leaseDuration }}
            {{- if not .Values.pods.enabled }}
            - --calendar-only
            {{- else if .Values.pods.webhook }}
            - --webhook-listen={{ .Values.listenAddress }}:9443
            {{- end }}
            {{- if .Values.workloads.kinds }}
            - --workload-kinds=/etc/laycan/workloads/kinds.yaml
            {{- end }}
            {{- with .Values.extraArgs }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          {{- if or .Values.log.level .Values.hold .Values.extraEnv }}
          env:
            {{- with .Values.log.level }}
            - name: RUST_LOG
              value: {{ quote . }}
            {{- end }}
            {{- if .Values.hold }}
            - name: LAYCAN_HOLD
              value: "true"
            {{- end }}
            {{- with .Values.extraEnv }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          {{- end }}
          ports:
            - name: http
              containerPort: 8080
            {{- if include "laycan.hasWebhook" . }}
            - name: webhook
              containerPort: 9443
            {{- end }}
          livenessProbe:
            httpGet:
              path: /healthz
              port: http
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet:
              path: /readyz
              port: http
            periodSeconds: 2
            timeoutSeconds: 2
          resources:
            {{- toYaml .Values.resources | nindent 12 }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          terminationMessagePolicy: FallbackToLogsOnError
          {{- if .Values.workloads.kinds }}
          volumeMounts:
            - name: workload-kinds
              mountPath: /etc/laycan/workloads
              readOnly: true
      volumes:
        - name: workload-kinds
          configMap:
            name: laycan-workload-kinds
          {{- end }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "laycan.metadata" . | nindent 2 }}
spec:
  selector:
    {{- include "laycan.selector" . | nindent 4 }}
  ports:
    - name: http
      port: 8080
      targetPort: http
    {{- if include "laycan.hasWebhook" . }}
    - name: webhook
      port: 9443
      targetPort: webhook
    {{- end }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "laycan.metadata" . | nindent 2 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "laycan.selector" . | nindent 6 }}
