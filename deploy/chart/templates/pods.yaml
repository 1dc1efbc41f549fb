{{- if .Values.pods.enabled }}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: laycan-pods
  labels:
    {{- include "laycan.labels" . | nindent 4 }}
rules:
  # To lift the gate, to keep a move from failing a Job, and for `disruptionBudgets: Override`.
  - apiGroups: [""]
    resources: [pods]
    verbs: [patch, delete]
  - apiGroups: [""]
    resources: [pods/eviction]
    verbs: [create]
  # To set DisruptionTarget before such a deletion, as an eviction would.
  - apiGroups: [""]
    resources: [pods/status]
    verbs: [patch]
  # To know what else a pod needs.
  - apiGroups: [""]
    resources: [persistentvolumeclaims, persistentvolumes, resourcequotas]
    verbs: [list, watch]
  - apiGroups: [resource.k8s.io]
    resources: [resourceclaims, resourceclaimtemplates]
    verbs: [list, watch]
  # What the policy below asks of whoever lifts the gate.
  - apiGroups: [laycan.dev]
    resources: [queues]
    verbs: [ungate]
  {{- if .Values.pods.webhook }}
  # To set the caBundle.
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations]
    resourceNames: [laycan]
    verbs: [get, update]
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: laycan-pods
  labels:
    {{- include "laycan.labels" . | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: laycan-pods
subjects:
  - kind: ServiceAccount
    name: laycan
    namespace: {{ .Release.Namespace }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: laycan
  labels:
    {{- include "laycan.labels" . | nindent 4 }}
spec:
  matchConstraints:
    resourceRules:
      - apiGroups: [""]
        apiVersions: [v1]
        resources: [pods]
        operations: [CREATE, UPDATE]
  matchConditions:
    - name: gated-or-released
      expression: >-
        [object, oldObject].exists(pod, pod != null && (
          pod.metadata.?annotations['laycan.dev/released'].hasValue() ||
          pod.spec.?schedulingGates.orValue([]).exists(gate, gate.name == 'laycan.dev/admission')))
  variables:
    - name: isGated
      expression: object.spec.?schedulingGates.orValue([]).exists(gate, gate.name == 'laycan.dev/admission')
    - name: wasGated
      expression: >-
        oldObject != null &&
        oldObject.spec.?schedulingGates.orValue([]).exists(gate, gate.name == 'laycan.dev/admission')
    # Kueue names the Reservation of a plain pod as it lifts its own gate.
    - name: isAdmittedByKueue
      expression: >-
        oldObject != null && variables.isGated && !oldObject.metadata.?labels['laycan.dev/reservation'].hasValue() &&
        oldObject.spec.?schedulingGates.orValue([]).exists(gate, gate.name == 'kueue.x-k8s.io/admission')
    - name: mayUngate
      expression: authorizer.group('laycan.dev').resource('queues').check('ungate').allowed()
  validations:
    - expression: "variables.isGated || !variables.wasGated || variables.mayUngate"
      message: only laycan lifts the gate laycan.dev/admission; the pod's Events say why it is held
      reason: Forbidden
    - expression: >-
        oldObject == null ||
        (variables.isAdmittedByKueue ? ['laycan.dev/queue'] : ['laycan.dev/reservation', 'laycan.dev/queue']).all(key,
          object.metadata.?labels[key].orValue('') == oldObject.metadata.?labels[key].orValue('')) ||
        variables.mayUngate
      message: the labels laycan.dev/reservation and laycan.dev/queue cannot be changed; create the pod again
      reason: Forbidden
    # A copy of a released pod is gated afresh, and its stamp counts for nothing until it is replaced.
    - expression: >-
        variables.isGated ||
        object.metadata.?annotations['laycan.dev/released'].orValue('') ==
          (oldObject == null ? '' : oldObject.metadata.?annotations['laycan.dev/released'].orValue('')) ||
        variables.mayUngate
      message: only laycan sets the annotation laycan.dev/released
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: laycan
  labels:
    {{- include "laycan.labels" . | nindent 4 }}
spec:
  policyName: laycan
  validationActions: [Deny]
{{- end }}
