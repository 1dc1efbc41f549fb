{{- if include "laycan.hasWebhook" . }}
# The operator fills it with the webhook's certificates.
apiVersion: v1
kind: Secret
metadata:
  name: laycan-webhook
  namespace: {{ .Release.Namespace }}
  labels:
    {{- include "laycan.labels" . | nindent 4 }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: laycan
  labels:
    {{- include "laycan.labels" . | nindent 4 }}
  annotations:
    # AKS would rewrite each namespaceSelector, and the next upgrade would conflict with that.
    admissions.enforcer/disabled: "true"
# A selector cannot say "or", so there is one webhook for each way to opt in.
webhooks:
  {{- range $way := list "reservation" "queue" "namespace" }}
  - name: {{ $way }}.gate.laycan.dev
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Fail
    timeoutSeconds: 5
    clientConfig:
      service:
        name: laycan
        namespace: {{ $.Release.Namespace }}
        port: 9443
        path: /gate
    rules:
      - apiGroups: [""]
        apiVersions: [v1]
        resources: [pods]
        operations: [CREATE]
    namespaceSelector:
      matchExpressions:
        - key: kubernetes.io/metadata.name
          operator: NotIn
          values: [kube-system, {{ quote $.Release.Namespace }}]
        {{- if eq $way "namespace" }}
        - key: laycan.dev/queue
          operator: Exists
        {{- else }}
    objectSelector:
      matchExpressions:
        - key: laycan.dev/{{ $way }}
          operator: Exists
        {{- end }}
    matchConditions:
      - name: can-be-gated
        expression: >-
          object.spec.?nodeName.orValue('') == '' &&
          !object.metadata.?ownerReferences.orValue([]).exists(owner, owner.kind == 'DaemonSet') &&
          !object.spec.?schedulingGates.orValue([]).exists(gate, gate.name == 'laycan.dev/admission')
      {{- if eq $way "namespace" }}
      # A pod that asks for a device cannot opt out, or it would take what is booked.
      - name: has-not-opted-out
        expression: >-
          object.metadata.?labels['laycan.dev/opt-out'].orValue('') != 'true' ||
          has(object.spec.resourceClaims) ||
          (object.spec.containers + object.spec.?initContainers.orValue([])).exists(container,
            container.?resources.?limits.orValue({}).exists(name, name.contains('/')))
      {{- end }}
  {{- end }}
  - name: suspend.laycan.dev
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Fail
    timeoutSeconds: 5
    clientConfig:
      service:
        name: laycan
        namespace: {{ .Release.Namespace }}
        port: 9443
        path: /suspend
    rules:
      {{- include "laycan.workloadRules" (list . "CREATE") | trim | nindent 6 }}
    namespaceSelector:
      matchExpressions:
        - key: kubernetes.io/metadata.name
          operator: NotIn
          values: [kube-system, {{ quote .Release.Namespace }}]
    objectSelector:
      matchExpressions:
        - key: laycan.dev/book
          operator: Exists
    matchConditions:
      - name: books-itself
        expression: |-
          !{{ include "laycan.cel.isPartOfWorkload" (list . "object") | indent 10 | trim }}
      - name: not-suspended
        expression: |-
          {{- range include "laycan.kinds" . | fromJsonArray }}
          {{ include "laycan.cel.is" . }} ? dyn(object){{ include "laycan.cel.lookup" .suspend }}.orValue(false) != true :
          {{- end }}
          true
  # Nothing waits for it: what is booked while no replica answers has no name.
  - name: sign.laycan.dev
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Ignore
    timeoutSeconds: 2
    clientConfig:
      service:
        name: laycan
        namespace: {{ .Release.Namespace }}
        port: 9443
        path: /sign
    rules:
      {{- include "laycan.bookingRules" . | trim | nindent 6 }}
    matchConditions:
      - name: books
        expression: |-
          {{ include "laycan.cel.books" "object" }}
      - name: is-new-or-renamed
        expression: |-
          oldObject == null || !{{ include "laycan.cel.books" "oldObject" }} ||
          {{ include "laycan.cel.bookedBy" "object" }} != {{ include "laycan.cel.bookedBy" "oldObject" }}
      # As laycan does for a workload, and as a restore from a backup does.
      - name: is-not-made-for-another
        expression: |-
          !(({{ include "laycan.cel.bookedBy" "object" }}.hasValue() || object.metadata.?labels[?'laycan.dev/workload'].hasValue()) &&
            {{ include "laycan.cel.mayNameOthers" . }})
{{- end }}
