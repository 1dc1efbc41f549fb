# Awkward input, for agreement.rs. Each value takes the place of VALUE in its group's manifest, and
# NAME becomes a name of the case's own.
#
#   accepted             by both, with the same namespace, labels, annotations and spec
#   refused              by both
#   onlySimulateAccepts  its meaning is plain, but `kubectl apply` stumbles on it

- about: A quantity
  manifest: |
    apiVersion: laycan.dev/v1alpha1
    kind: Reservation
    metadata:
      name: NAME
    spec:
      queueName: pool
      requests:
        - name: w
          duration: 1h
          resources:
            cpu: VALUE
  accepted: [
    '010', '08', '0o10', '0O10', '0x10', '0X10', '0b10', '+1', '1_000', '1__0', '1_', '1_000.5',
    '0_10', '2.0', '2.', '.5', '0.1', '1e3', '1E3', '1.5e+3', '1e-3', '1e-7', '1e21',
    '9007199254740992', '-0', '-0.0', '"010"', '" 1 "', '!!str 1', '!!float 1', '!!int "1"',
    '!custom 1', '1Gi',
  ]
  refused: [
    '1e999', '-1', '1:30', '1,5', '.inf', '.nan', 'yes', '~', '""', '"1\n"', '"١"', '[1]', '[]',
    '{}', '1GB',
  ]

- about: A whole number
  manifest: |
    apiVersion: laycan.dev/v1alpha1
    kind: Reservation
    metadata:
      name: NAME
    spec:
      queueName: pool
      requests:
        - name: w
          duration: 1h
          count: VALUE
          resources:
            cpu: 1
  accepted: [
    '2.0', '1e3', '010', '0x10', '1_000', '100000', 'null',
  ]
  refused: [
    '2.5', '"2"', '0', '100001', 'true', '1:30',
  ]

- about: The ends of 32 bits
  manifest: |
    apiVersion: laycan.dev/v1alpha1
    kind: Reservation
    metadata:
      name: NAME
    spec:
      queueName: pool
      priority: VALUE
      requests:
        - name: w
          duration: 1h
          resources:
            cpu: 1
  accepted: [
    '2147483647', '-2147483648', '-010', '-0x10',
  ]
  refused: [
    '2147483648', '-2147483649', '1e10',
  ]

- about: Text
  manifest: |
    apiVersion: laycan.dev/v1alpha1
    kind: Reservation
    metadata:
      name: NAME
      annotations:
        note: VALUE
    spec:
      queueName: pool
      requests:
        - name: w
          duration: 1h
          resources:
            cpu: 1
  accepted:
    - 'yEs'
    - 'tRUE'
    - 'nULL'
    - 'null'
    - '~'
    - ''
    - '"no"'
    - '1:30'
    - '22:00:00'
    - '2027-01-09'
    - '2027-01-09T08:00:00Z'
    - '2027-01-09 08:00:00'
    - '0x'
    - '4e17350'
    - '1.2.3'
    - '='
    - '<<'
    - 'inf'
    - 'NaN'
    - '!!binary aGk='
    - '!!timestamp 2027-01-09'
    - '"\e[2J"'
    - 'José'
    - "|\n      two\n      lines"
    - ">-\n      one\n      line"
    - 'a #comment'
    - 'a#b'
    - "a\tb"
  refused: [
    'yes', 'No', 'ON', 'off', 'y', 'N', '010', '1e3', '0X1F', '.Inf', "a\u001bb", '@a', '*missing',
  ]
  onlySimulateAccepts: [
    '"\/"', '"\ud83d\ude00"',
  ]

- about: A key
  manifest: |
    apiVersion: laycan.dev/v1alpha1
    kind: Reservation
    metadata:
      name: NAME
    spec:
      queueName: pool
      requests:
        - name: w
          duration: 1h
          nodeSelector: {VALUE: a}
          resources:
            cpu: 1
  accepted: [
    'yes', 'off', 'y', '010', '0x10', '1.0', '1e3', '1.5', '"yes"', '2027-01-09', '""',
  ]
  refused: [
    '~', '[a]',
  ]

- about: A time
  manifest: |
    apiVersion: laycan.dev/v1alpha1
    kind: Reservation
    metadata:
      name: NAME
    spec:
      queueName: pool
      start: VALUE
      requests:
        - name: w
          duration: 1h
          resources:
            cpu: 1
  accepted:
    - '2031-01-09T08:00:00Z'
    - '2031-01-09T08:00:00.5+05:45'
    - '2031-01-09t08:00:00z'
    - '2031-01-09T08:00:00+24:00'
    - '2031-01-09T08:00:00+99:00'
    - '2031-01-09T08:00:00,5Z'
    - '2031-01-09T08:00:00.1234567891Z'
    - '9999-12-31T23:59:59Z'
    - '0000-01-01T00:00:00Z'
  refused:
    - '2031-01-09 08:00:00Z'
    - '2031-01-09T08:00Z'
    - '2031-01-09T08:00:00'
    - '2031-01-09'
    - '2031-02-30T08:00:00Z'
    - '2031-01-09T24:00:00Z'
    - '2031-06-30T23:59:60Z'
    - '2031-01-09T08:00:00+0100'
    - '9999-12-39T23:59:59Z'
    - '1925712000'
    - '""'

- about: A name
  manifest: |
    apiVersion: laycan.dev/v1alpha1
    kind: Reservation
    metadata:
      name: VALUE
    spec:
      queueName: pool
      requests:
        - name: w
          duration: 1h
          resources:
            cpu: 1
  accepted:
    - 'a.b'
    - '0a'
    - '"123"'
    - 'aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa'
  refused:
    - 'Train'
    - 'a_b'
    - 'a-'
    - 'a..b'
    - 'é'
    - '123'
    - 'no'
    - '""'
    - 'aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa'

- about: The rest of the metadata
  manifest: |
    apiVersion: laycan.dev/v1alpha1
    kind: Reservation
    metadata:
      name: NAME
      VALUE
    spec:
      queueName: pool
      requests:
        - name: w
          duration: 1h
          resources:
            cpu: 1
  accepted:
    - 'namespace: ""'
    - 'namespace:'
    - 'namespace: default'
    - 'labels:'
    - 'labels: {}'
    - 'labels: {a: b}'
    - 'labels: {a: ""}'
    - 'labels: {a: }'
    - 'labels: {example.com/A_b: c}'
    - 'annotations: {Example.com/a: b c}'
    - 'finalizers: [example.com/a]'
    - 'ownerReferences: [{apiVersion: v1, kind: Pod, name: a, uid: u}]'
    - 'creationTimestamp: null'
    - 'generateName: a-'
    - 'uid: ""'
    - 'resourceVersion: ""'
  refused:
    - 'namespace: Default'
    - 'namespace: 7'
    - 'labels: []'
    - 'labels: {a: 1}'
    - 'labels: {a: yes}'
    - 'labels: {a: b c}'
    - 'labels: {a: -b}'
    - 'labels: {a: bbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbb}'
    - 'labels: {a b: c}'
    - 'labels: {Example.com/a: c}'
    - 'labels: {a/b/c: d}'
    - 'labels: {/a: b}'
    - 'labels: {aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa: b}'
    - 'annotations: {a b: c}'
    - 'annotations: {a: 1}'
    - 'label: {a: b}'
    - 'finalizers: [a b]'
    - 'finalizers: a'
    - 'ownerReferences: [{name: a}]'
    - 'ownerReferences: [{apiVersion: v1, kind: Pod, name: a, uid: u, extra: 1}]'
    - 'creationTimestamp: yesterday'
    - 'generation: one'
    - 'generateName: A'

- about: The rest of a spec
  manifest: |
    apiVersion: laycan.dev/v1alpha1
    kind: Reservation
    metadata:
      name: NAME
    spec:
      queueName: pool
      VALUE
      requests:
        - name: w
          duration: 1h
          resources:
            cpu: 1
  accepted:
    - 'start:'
    - 'dedline:'
    - "priority: 1\n  priority: 2"
    - '<<: {priority: 1}'
    - "priority: 1\n  <<: {priority: 2}"
    - "<<: {priority: 1}\n  priority: 2"
    - '<<: [{priority: 1}, {priority: 2}]'
    - "priority: &n 5\n  ttlSecondsAfterFinished: *n"
    - 'recurrence: {schedule: "@daily", finishBy: 06:00}'
    - "earliestStart: 2031-01-09T09:00:00+02:00\n  deadline: 2031-01-09T08:00:00Z"
    - "earliestStart: 2031-01-09T08:00:00.1Z\n  deadline: 2031-01-09T08:00:00.2Z"
    - 'application: {spark: {name: a}}'
  refused:
    - 'dedline: x'
    - 'Priority: 1'
    - '<<: 1'
    - '<<:'
    - 'ttlSecondsAfterFinished: 2147483648'
    - 'requestPolicy: together'
    - 'requestPolicy: ""'
    - 'idleTimeout: 10'
    - 'idleTimeout: "1h\n"'
    - 'recurrence: {}'
    - "recurrence: {schedule: \"@daily\"}\n  deadline: 2031-01-09T08:00:00Z"
    - "start: 2031-01-09T08:00:00Z\n  deadline: 2031-01-10T08:00:00Z"
    - "earliestStart: 2031-01-09T08:00:00Z\n  deadline: 2031-01-09T09:00:00+02:00"
    - 'application: {}'
    - 'application: {spark: {name: a}, yarn: {clusterName: a, id: application_1_1}}'
  onlySimulateAccepts:
    - "earliestStart: 2031-01-09t08:00:00z\n  deadline: 2031-01-10T08:00:00Z"

- about: A gang
  manifest: |
    apiVersion: laycan.dev/v1alpha1
    kind: Reservation
    metadata:
      name: NAME
    spec:
      queueName: pool
      requests:
        - name: w
          duration: 1h
          VALUE
          resources:
            cpu: 1
  accepted:
    - 'gangSize: 1'
    - "gangSize: 2\n      count: 4"
    - 'nodeSelector: {a: }'
  refused:
    - 'gangSize: 2'
    - 'gangSize: 0'
    - "gangSize: 2\n      count: 3"
    - 'nodeSelector: {a: 1}'

- about: A Queue's spec
  manifest: |
    apiVersion: laycan.dev/v1alpha1
    kind: Queue
    metadata: {name: NAME}
    spec: VALUE
  accepted:
    - '{capacity: {cpu: 50%}, parentName: p}'
    - '{capacity: {cpu: }}'
    - '{capacity: }'
    - '{state: Closed}'
    - '{placement: Nodes, nodeSelector: {}}'
    - '{leadTime: 1h}'
    - '{leadTime: 59m60s}'
    - '{capacityWindows: [{start: 2031-01-09T08:00:00Z, end: 2031-01-10T08:00:00Z, capacity: {}}]}'
    - '{nodeSelector: {matchExpressions: [{key: a, operator: Is}]}}'
  refused:
    - ''
    - '[]'
    - '{maxPriority: 2147483648}'
    - '{parentName: p, horizon: 1d}'
    - '{parentName: p, leadTime: 1m}'
    - '{placement: Nodes}'
    - '{placement: Nodes, nodeSelector: }'
    - '{leadTime: 1h1s}'
    - '{leadTime: 0s}'
    - '{leadTime: 0d1m}'
    - '{leadTime: 99999999999999999999h}'
    - '{leadTime: 2562047h2562047m}'
    - '{capacityWindows: [~]}'
    - '{capacityWindows: [{start: 2031-01-09T08:00:00Z, end: 2031-01-09T08:00:00Z, capacity: {}}]}'
    - '{nodeSelector: {gpu: a}}'
    - '{sharing: {peak: 50}}'

- about: A YarnCluster's spec
  manifest: |
    apiVersion: laycan.dev/v1alpha1
    kind: YarnCluster
    metadata: {name: NAME}
    spec: {VALUE}
  accepted:
    - 'yarnSite: {configMapName: a}'
    - 'resourceManagers: ["http://rm:8088"]'
    - 'resourceManagers: ["http://r\u00a0m"]'
    - 'yarnSite: {configMapName: a}, authentication: {userName: a}, access: Anonymous'
  refused:
    - ''
    - 'resourceManagers: ["http://rm:8088"], yarnSite: {configMapName: a}'
    - 'resourceManagers: [rm]'
    - 'yarnSite: {configMapName: a}, authentication: {}'
    - 'yarnSite: {configMapName: a}, authentication: {basic: {secretName: a}}, access: Anonymous'
    - 'yarnSite: {configMapName: a}, authentication: {userName: a, basic: {secretName: a}}'

- about: What stands between two documents
  manifest: |
    apiVersion: laycan.dev/v1alpha1
    kind: Queue
    metadata: {name: NAME-a}
    spec: {}
    VALUEapiVersion: laycan.dev/v1alpha1
    kind: Queue
    metadata: {name: NAME-b}
    spec: {}
  accepted:
    - "---\n"
    - "---\r\n"
    - "--- # next\n"
    - "---#next\n"
    - "---\n\ufeff"
    - "---\n\ufeff---\n"
    - "---\n\ufeff# next\n"
    - "---\n# nothing\n---\n"
    - "---\nnull\n---\n"
    - "...\n---\n"
    - "...\n"
    - ''
    - "status: {}\n---\n"
    - "status: {path: a}\n---\n"
  refused:
    - "\ufeff---\n"
    - "---\n---\n\ufeff"
    - "---\n{}\n---\n"
    - "---\n[]\n---\n"
    - "----\n"
    - "--- !!map\n"
    - "status: {extra: a}\n---\n"
    - "extra: 1\n---\n"

- about: What stands before the first
  manifest: |
    VALUEapiVersion: laycan.dev/v1alpha1
    kind: Queue
    metadata: {name: NAME-a}
    spec: {}
  accepted: [
    "\ufeff", "\ufeff---\n", "\n\n",
  ]
  refused: [
    "---\n\ufeff", "%YAML 1.1\n---\n",
  ]

- about: A whole file
  manifest: |-
    VALUE
  accepted:
    - '{"apiVersion": "laycan.dev/v1alpha1", "kind": "Queue", "metadata": {"name": "NAME-a"}, "spec": {}}'
    - '{"apiVersion": "laycan.dev/v1alpha1", "kind": "Queue", "metadata": {"name": "NAME-a"}, "spec": {}}{"apiVersion": "laycan.dev/v1alpha1", "kind": "Queue", "metadata": {"name": "NAME-b"}, "spec": {}}'
    - '{"apiVersion": "laycan.dev/v1alpha1", "kind": "Queue", "metadata": {"name": "NAME-a"}, "spec": {"maxPriority": 2.0}}'
    - '{"apiVersion": "laycan.dev/v1alpha1", "kind": "Queue", "metadata": {"name": "NAME-a"}, "spec": {"maxPriority": 1e3, "capacity": {"cpu": 1.0}}}'
    - '{"apiVersion": "laycan.dev/v1alpha1", "kind": "Queue", "metadata": {"name": "NAME-a"}, "spec": {"maxPriority": 1, "maxPriority": 2}}'
    - "---\n{apiVersion: v1, kind: List, items: [{apiVersion: laycan.dev/v1alpha1, kind: Queue, metadata: {name: NAME}, spec: {}}]}"
    - "---\n{apiVersion: laycan.dev/v1alpha1, kind: QueueList, items: [{metadata: {name: NAME}, spec: {}}]}"
    - "---\n{apiVersion: laycan.dev/v1alpha1, kind: Queue, metadata: {name: NAME, namespace: other}, spec: {}}"
  refused:
    - '--- {apiVersion: laycan.dev/v1alpha1, kind: Queue, metadata: {name: NAME}, spec: {}}'
    - '[{apiVersion: laycan.dev/v1alpha1, kind: Queue, metadata: {name: NAME}, spec: {}}]'
    - '[{"apiVersion": "laycan.dev/v1alpha1", "kind": "Queue", "metadata": {"name": "NAME-a"}, "spec": {}}]'
    - "---\n{apiVersion: v1, kind: List, items: [{metadata: {name: NAME}, spec: {}}]}"
    - "---\n{apiVersion: v1, kind: List, items: [~]}"
    - "---\n{apiVersion: v1, kind: List, items: {}}"
    - "---\n{kind: List, items: [{apiVersion: laycan.dev/v1alpha1, kind: Queue, metadata: {name: NAME}, spec: {}}]}"
    - "---\n{apiVersion: laycan.dev/v1alpha1, kind: queue, metadata: {name: NAME}, spec: {}}"
    - "---\n{apiVersion: laycan.dev/v1, kind: Queue, metadata: {name: NAME}, spec: {}}"
    - "---\n{apiVersion: laycan.dev, kind: Queue, metadata: {name: NAME}, spec: {}}"
    - "---\n{apiVersion: laycan.dev/v1alpha1, kind: Queue, metadata: {name: NAME}}"
    - "---\n{apiVersion: laycan.dev/v1alpha1, kind: Queue, metadata: NAME, spec: {}}"
  onlySimulateAccepts:
    - '{apiVersion: laycan.dev/v1alpha1, kind: Queue, metadata: {name: NAME}, spec: {}}'
    - "{\"apiVersion\": \"laycan.dev/v1alpha1\", \"kind\": \"Queue\", \"metadata\": {\"name\": \"NAME-a\"}, \"spec\": {}}\n---\n{\"apiVersion\": \"laycan.dev/v1alpha1\", \"kind\": \"Queue\", \"metadata\": {\"name\": \"NAME-b\"}, \"spec\": {}}"
    - '{"apiVersion": "laycan.dev/v1alpha1", "kind": "Queue", "metadata": {"name": "NAME-a"}, "spec": {"maxPriority": 1,}}'
    - "---\n{apiVersion: laycan.dev/v1alpha1, kind: Queue, metadata: {generateName: NAME-}, spec: {}}"

- about: An edit
  manifest: |
    apiVersion: laycan.dev/v1alpha1
    kind: Queue
    metadata: {name: NAME, labels: {a: b}}
    spec: {parentName: p, state: Closed}
    ---
    apiVersion: laycan.dev/v1alpha1
    kind: Queue
    metadata: {name: NAME, labels: {c: d}}
    spec: VALUE
  accepted: [
    '{parentName: p}',
  ]
  refused: [
    '{parentName: q}', '{}',
  ]
