# It holds with the webhook off or down too, so a name is true or absent.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: laycan-booked-by
  labels:
    {{- include "laycan.labels" . | nindent 4 }}
spec:
  matchConstraints:
    resourceRules:
      {{- include "laycan.bookingRules" . | trim | nindent 6 }}
  matchConditions:
    - name: books
      expression: |-
        {{ include "laycan.cel.books" "object" }}
  variables:
    - name: user
      expression: |-
        {{ include "laycan.cel.bookedBy" "object" }}.orValue('')
    # Nobody checks what a workload says before it has the label.
    - name: earlierUser
      expression: |-
        oldObject != null && {{ include "laycan.cel.books" "oldObject" }} ?
          {{ include "laycan.cel.bookedBy" "oldObject" }}.orValue('') : ''
  validations:
    - expression: |-
        variables.user == variables.earlierUser ||
        (variables.earlierUser == '' && variables.user == request.userInfo.username) ||
        {{ include "laycan.cel.mayNameOthers" . }}
      messageExpression: |-
        'the annotation laycan.dev/booked-by says who booked, so here it must be ' +
        (variables.earlierUser == '' ? request.userInfo.username + ' or absent' : variables.earlierUser)
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: laycan-booked-by
  labels:
    {{- include "laycan.labels" . | nindent 4 }}
spec:
  policyName: laycan-booked-by
  validationActions: [Deny]
