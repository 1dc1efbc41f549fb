{{- if .Values.pods.enabled }}
{{- $workloads := include "laycan.kinds" . | fromJsonArray }}
{{- $others := list
  (dict "group" "batch" "kind" "CronJob" "pods" (list (dict "template" "/spec/jobTemplate/spec/template")))
  (dict "group" "apps" "kind" "Deployment" "pods" (list (dict "template" "/spec/template")))
  (dict "group" "apps" "kind" "StatefulSet" "pods" (list (dict "template" "/spec/template"))) }}
{{- $keys := .Files.Get "files/keys.yaml" | fromYaml }}
# Warns of laycan.dev/ keys that would do nothing. It never refuses a request.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: laycan-hints
  labels:
    {{- include "laycan.labels" . | nindent 4 }}
spec:
  failurePolicy: Ignore
  matchConstraints:
    resourceRules:
      {{- include "laycan.workloadRules" (list . "CREATE, UPDATE") | trim | nindent 6 }}
      - apiGroups: [batch]
        apiVersions: [v1]
        resources: [cronjobs]
        operations: [CREATE, UPDATE]
      - apiGroups: [apps]
        apiVersions: [v1]
        resources: [deployments, statefulsets]
        operations: [CREATE, UPDATE]
      - apiGroups: [""]
        apiVersions: [v1]
        resources: [pods]
        operations: [CREATE, UPDATE]
  matchConditions:
    # Nobody reads the warnings that a controller gets.
    - name: written-by-a-user
      expression: |-
        request.userInfo.username != 'system:serviceaccount:{{ .Release.Namespace }}:laycan' &&
        !object.metadata.?ownerReferences.orValue([]).exists(owner, owner.?controller.orValue(false))
  variables:
    - name: podTemplates
      expression: |-
        {{- range concat $workloads $others }}
        {{ include "laycan.cel.is" . }} ?
          {{- range .pods }}
          {{- include "laycan.cel.templates" (list . .template) | nindent 10 }} +
          {{- end }} [] :
        {{- end }}
        [dyn(object)]
    # The templates around the pod templates, such as those of a JobSet's Jobs.
    - name: outerTemplates
      expression: |-
        {{- range $row := concat $workloads $others }}
        {{- range $row.pods }}
        {{- $outer := regexFind "^.+/spec/" .template | trimSuffix "/spec/" }}
        {{- if $outer }}
        ({{ include "laycan.cel.is" $row }} ?
          {{- include "laycan.cel.templates" (list . $outer) | nindent 10 }} : []) +
        {{- end }}
        {{- end }}
        {{- end }}
        []
    {{- range $field := list "labels" "annotations" }}
    # The laycan.dev/ keys among the {{ $field }} of the object and its templates, each once.
    - name: {{ $field }}
      expression: |-
        [([dyn(object)] + variables.outerTemplates + variables.podTemplates).map(part,
          part.?metadata.?{{ $field }}.orValue({}).filter(key, key.startsWith('laycan.dev/')).join(' ')
        ).join(' ').split(' ')].map(keys,
          keys.transformList(index, key, key != '' && keys.indexOf(key) == index, key))[0]
    {{- end }}
    - name: books
      expression: |-
        (request.kind.group == 'batch' && request.kind.kind == 'CronJob'
        {{- range $workloads }} ||
          {{ include "laycan.cel.is" . }}
        {{- end }}) &&
        'laycan.dev/book' in
        {{- include "laycan.cel.bookingLabels" "object" | nindent 8 }}
    # Its annotations then shape the booking that laycan's AdmissionCheck makes.
    - name: isKueues
      expression: |-
        ([dyn(object)] + variables.outerTemplates + variables.podTemplates).exists(part,
          'kueue.x-k8s.io/queue-name' in part.?metadata.?labels.orValue({}))
    - name: unknown
      expression: |-
        (variables.labels + variables.annotations).filter(key, !(key in
          {{ include "laycan.cel.keys" (list . "workloadLabels" "podLabels" "workloadAnnotations" "podAnnotations" "written") }}))
    - name: shouldBeLabels
      expression: |-
        variables.annotations.filter(key, key in
          {{ include "laycan.cel.keys" (list . "workloadLabels" "podLabels") }})
    - name: shouldBeAnnotations
      expression: |-
        variables.labels.filter(key, key in
          {{ include "laycan.cel.keys" (list . "workloadAnnotations" "podAnnotations" "written") }})
    # Such a key may be on some pod templates and not on others, but not if it is also above them.
    - name: notOnPods
      expression: |-
        {{- range $field, $list := dict "labels" "podLabels" "annotations" "podAnnotations" }}
        variables.{{ $field }}.filter(key, key in {{ include "laycan.cel.keys" (list $ $list) }} &&
          (key in object.metadata.?{{ $field }}.orValue({}) ?
            !variables.podTemplates.all(pod, key in pod.?metadata.?{{ $field }}.orValue({})) :
            size(variables.outerTemplates.filter(outer, key in outer.?metadata.?{{ $field }}.orValue({}))) >
              size(variables.podTemplates.filter(pod, key in pod.?metadata.?{{ $field }}.orValue({}))))) +
        {{- end }}
        []
    - name: notBesideBook
      expression: |-
        variables.annotations.filter(key, !variables.isKueues &&
          key in {{ include "laycan.cel.keys" (list . "workloadAnnotations") }} &&
          !(variables.books && key in
          {{- include "laycan.cel.bookingAnnotations" "object" | nindent 10 }}))
  validations:
    - expression: size(variables.unknown) == 0
      messageExpression: |-
        'laycan does not know ' + variables.unknown.join(', ') + ' here. After laycan.dev/, ' +
        'the labels are {{ concat $keys.workloadLabels $keys.podLabels | join ", " }}; ' +
        'the annotations are {{ concat $keys.workloadAnnotations $keys.podAnnotations | join ", " }}'
    - expression: size(variables.shouldBeLabels) == 0
      messageExpression: |-
        variables.shouldBeLabels.join(', ') + ' must be a label, and does nothing as an annotation'
    - expression: size(variables.shouldBeAnnotations) == 0
      messageExpression: |-
        variables.shouldBeAnnotations.join(', ') + ' must be an annotation, and does nothing as a label'
    - expression: size(variables.notOnPods) == 0
      messageExpression: |-
        variables.notOnPods.join(', ') + ' counts only on pods: put it in each pod template of this ' + request.kind.kind +
        ('laycan.dev/queue' in variables.notOnPods && request.kind.group != 'apps' ?
          ' to borrow from that queue, or use the label laycan.dev/book to book in it' : '')
    - expression: variables.books || !('laycan.dev/book' in variables.labels)
      messageExpression: |-
        'the label laycan.dev/book does nothing here: ' + (
        {{- range $workloads }}
          {{ include "laycan.cel.is" . }} ? 'put it in metadata.labels of the {{ .kind }} itself' :
        {{- end }}
          request.kind.kind == 'CronJob' ? 'put it in spec.jobTemplate.metadata.labels' :
          'a ' + request.kind.kind + ' cannot book itself. Make a Reservation, and give its pods the label laycan.dev/reservation')
    - expression: "!(variables.books && variables.isKueues)"
      message: Kueue and the label laycan.dev/book would both suspend and resume it; leave that label out, and let laycan's AdmissionCheck book it
    - expression: size(variables.notBesideBook) == 0
      messageExpression: |-
        variables.notBesideBook.join(', ') + ' counts only beside the label laycan.dev/book, in ' +
        (request.kind.kind == 'CronJob' ? 'spec.jobTemplate.metadata' : 'the metadata of a workload that books itself')
    - expression: |-
        !({{ include "laycan.cel.is" (dict "group" "ray.io" "kind" "RayJob") }}) || !variables.books ||
        dyn(object).?spec.?shutdownAfterJobFinishes.orValue(false)
      message: set spec.shutdownAfterJobFinishes, for KubeRay fails a RayJob that is suspended without it
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: laycan-hints
  labels:
    {{- include "laycan.labels" . | nindent 4 }}
spec:
  policyName: laycan-hints
  validationActions: [Warn]
{{- end }}
