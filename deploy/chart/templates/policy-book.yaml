{{- if .Values.pods.enabled }}
# laycan makes a workload's Reservation with its own rights, so this checks the user's.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: laycan-book
  labels:
    {{- include "laycan.labels" . | nindent 4 }}
spec:
  matchConstraints:
    resourceRules:
      {{- include "laycan.workloadRules" (list . "CREATE, UPDATE") | trim | nindent 6 }}
      - apiGroups: [batch]
        apiVersions: [v1]
        resources: [cronjobs]
        operations: [CREATE, UPDATE]
  matchConditions:
    - name: labelled
      expression: |-
        'laycan.dev/book' in
        {{- include "laycan.cel.bookingLabels" "object" | nindent 8 }}
  variables:
    - name: isCronJob
      expression: {{ include "laycan.cel.is" (dict "group" "batch" "kind" "CronJob") }}
    # A CronJob's Jobs book whoever owns the CronJob.
    - name: isIgnored
      expression: |-
        !variables.isCronJob &&
        {{- include "laycan.cel.isPartOfWorkload" (list . "object") | nindent 8 }}
    - name: wasIgnored
      expression: |-
        !variables.isCronJob &&
        {{- include "laycan.cel.isPartOfWorkload" (list . "oldObject") | nindent 8 }}
    {{- range $when, $object := dict "new" "object" "old" "oldObject" }}
    - name: {{ $when }}Queue
      expression: |-
        {{- include "laycan.cel.bookingLabels" $object | nindent 8 }}[?'laycan.dev/book']
    - name: {{ $when }}Annotations
      expression: |-
        {{- include "laycan.cel.bookingAnnotations" $object | nindent 8 }}
    {{- end }}
    - name: booksAsBefore
      expression: |-
        oldObject != null && !variables.wasIgnored && variables.newQueue == variables.oldQueue &&
        {{ include "laycan.cel.keys" (list . "workloadAnnotations") }}.all(key,
          variables.newAnnotations[?key] == variables.oldAnnotations[?key])
    # Whoever put the label in the CronJob was checked then.
    - name: isFromCronJob
      expression: |-
        oldObject == null &&
        request.userInfo.username in ['system:serviceaccount:kube-system:cronjob-controller', 'system:kube-controller-manager']
  validations:
    - expression: |-
        variables.isIgnored || variables.booksAsBefore || variables.isFromCronJob ||
        authorizer.group('laycan.dev').resource('reservations').namespace(request.namespace).check('create').allowed()
      messageExpression: |-
        'the label laycan.dev/book makes a Reservation, and ' + request.userInfo.username +
        ' lacks the permission to create reservations.laycan.dev in the namespace ' + request.namespace
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: laycan-book
  labels:
    {{- include "laycan.labels" . | nindent 4 }}
spec:
  policyName: laycan-book
  validationActions: [Deny]
{{- end }}
