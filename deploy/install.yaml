# Generated from deploy/chart by `make generate`.
---
apiVersion: v1
kind: Namespace
metadata:
  name: laycan-system
  labels:
    app.kubernetes.io/name: laycan
    app.kubernetes.io/version: "0.1.0"
    pod-security.kubernetes.io/enforce: restricted
    pod-security.kubernetes.io/warn: restricted
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: laycan
  namespace: laycan-system
  labels:
    app.kubernetes.io/name: laycan
    app.kubernetes.io/version: "0.1.0"
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: laycan
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: laycan
  namespace: laycan-system
  labels:
    app.kubernetes.io/name: laycan
    app.kubernetes.io/version: "0.1.0"
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: laycan
  labels:
    app.kubernetes.io/name: laycan
    app.kubernetes.io/version: "0.1.0"
rules:
  - apiGroups: [laycan.dev]
    resources: [queues, reservations, yarnclusters]
    verbs: [get, list, watch]
  - apiGroups: [laycan.dev]
    resources: [queues/status, reservations/status, yarnclusters/status]
    verbs: [update]
  # For ttlSecondsAfterFinished.
  - apiGroups: [laycan.dev]
    resources: [reservations]
    verbs: [delete]
  - apiGroups: [""]
    resources: [namespaces, nodes, pods]
    verbs: [get, list, watch]
  # To find Spark drivers.
  - apiGroups: [""]
    resources: [services]
    verbs: [list]
  - apiGroups: [sparkoperator.k8s.io]
    resources: [sparkapplications]
    verbs: [get]
  - apiGroups: [events.k8s.io]
    resources: [events]
    verbs: [create, patch]
  # To check who calls the HTTP routes.
  - apiGroups: [authentication.k8s.io]
    resources: [tokenreviews]
    verbs: [create]
  - apiGroups: [authorization.k8s.io]
    resources: [subjectaccessreviews]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: laycan-view
  labels:
    app.kubernetes.io/name: laycan
    app.kubernetes.io/version: "0.1.0"
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
  - apiGroups: [laycan.dev]
    resources: [queues, reservations, yarnclusters]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: laycan-edit
  labels:
    app.kubernetes.io/name: laycan
    app.kubernetes.io/version: "0.1.0"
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
    app.kubernetes.io/name: laycan
    app.kubernetes.io/version: "0.1.0"
rules:
  - apiGroups: [laycan.dev]
    resources: [yarnclusters/apps, yarnclusters/proxy]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: laycan-queue-reader
  labels:
    app.kubernetes.io/name: laycan
    app.kubernetes.io/version: "0.1.0"
rules:
  - apiGroups: [laycan.dev]
    resources: [queues]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: laycan
  labels:
    app.kubernetes.io/name: laycan
    app.kubernetes.io/version: "0.1.0"
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: laycan
subjects:
  - kind: ServiceAccount
    name: laycan
    namespace: laycan-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: laycan-queue-reader
  labels:
    app.kubernetes.io/name: laycan
    app.kubernetes.io/version: "0.1.0"
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: laycan-queue-reader
subjects:
  - apiGroup: rbac.authorization.k8s.io
    kind: Group
    name: "system:authenticated"
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: laycan
  namespace: laycan-system
  labels:
    app.kubernetes.io/name: laycan
    app.kubernetes.io/version: "0.1.0"
rules:
  # RBAC cannot limit a create to one name.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [laycan]
    verbs: [get, update]
  # What a YarnCluster refers to.
  - apiGroups: [""]
    resources: [configmaps, secrets]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: laycan
  namespace: laycan-system
  labels:
    app.kubernetes.io/name: laycan
    app.kubernetes.io/version: "0.1.0"
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: laycan
subjects:
  - kind: ServiceAccount
    name: laycan
    namespace: laycan-system
---
apiVersion: v1
kind: Service
metadata:
  name: laycan
  namespace: laycan-system
  labels:
    app.kubernetes.io/name: laycan
    app.kubernetes.io/version: "0.1.0"
spec:
  selector:
    app.kubernetes.io/name: laycan
  ports:
    - name: http
      port: 8080
      targetPort: http
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: laycan
  namespace: laycan-system
  labels:
    app.kubernetes.io/name: laycan
    app.kubernetes.io/version: "0.1.0"
spec:
  replicas: 2
  selector:
    matchLabels:
      app.kubernetes.io/name: laycan
  strategy:
    rollingUpdate:
      maxSurge: 1
      maxUnavailable: 0
  template:
    metadata:
      labels:
        app.kubernetes.io/name: laycan
        app.kubernetes.io/version: "0.1.0"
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
              app.kubernetes.io/name: laycan
      containers:
        - name: laycan
          image: laycan:0.1.0
          imagePullPolicy: IfNotPresent
          args:
            - run
            - --listen=0.0.0.0:8080
            - --log-format=text
            - --lease-duration=15s
          env:
            - name: RUST_LOG
              value: "info"
          ports:
            - name: http
              containerPort: 8080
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
            limits:
              memory: 1Gi
            requests:
              cpu: 100m
              memory: 128Mi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          terminationMessagePolicy: FallbackToLogsOnError
