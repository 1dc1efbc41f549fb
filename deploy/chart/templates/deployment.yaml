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
        {{- $lowest := min .Values.ports.http .Values.ports.webhook }}
        {{- if lt $lowest 1024 }}
        # It holds only in the pod's own network, and the restricted profile allows it.
        sysctls:
          - name: net.ipv4.ip_unprivileged_port_start
            value: {{ quote $lowest }}
        {{- end }}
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
            - --listen={{ .Values.listenAddress }}:{{ .Values.ports.http }}
            - --log-format={{ .Values.log.format }}
            - --lease-duration={{ .Values.leaseDuration }}
            {{- if not .Values.pods.enabled }}
            - --calendar-only
            {{- else if .Values.pods.webhook }}
            - --webhook-listen={{ .Values.listenAddress }}:{{ .Values.ports.webhook }}
            {{- end }}
            {{- if .Values.workloads.kinds }}
            - --workload-kinds=/etc/laycan/workloads/kinds.yaml
            {{- end }}
            {{- if .Values.tls.secretName }}
            - --tls-cert-file=/etc/laycan/tls/tls.crt
            - --tls-key-file=/etc/laycan/tls/tls.key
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
              containerPort: {{ .Values.ports.http }}
            {{- if include "laycan.hasWebhook" . }}
            - name: webhook
              containerPort: {{ .Values.ports.webhook }}
            {{- end }}
          lifecycle:
            # The API server goes on calling a pod for a moment after it is told to stop.
            preStop:
              sleep:
                seconds: 5
          {{- $scheme := empty .Values.tls.secretName | ternary "HTTP" "HTTPS" }}
          livenessProbe:
            httpGet:
              path: /healthz
              port: http
              scheme: {{ $scheme }}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet:
              path: /readyz
              port: http
              scheme: {{ $scheme }}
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
          {{- if or .Values.workloads.kinds .Values.tls.secretName }}
          volumeMounts:
            {{- if .Values.workloads.kinds }}
            - name: workload-kinds
              mountPath: /etc/laycan/workloads
              readOnly: true
            {{- end }}
            {{- if .Values.tls.secretName }}
            - name: tls
              mountPath: /etc/laycan/tls
              readOnly: true
            {{- end }}
      volumes:
        {{- if .Values.workloads.kinds }}
        - name: workload-kinds
          configMap:
            name: laycan-workload-kinds
        {{- end }}
        {{- with .Values.tls.secretName }}
        - name: tls
          secret:
            secretName: {{ quote . }}
        {{- end }}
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
