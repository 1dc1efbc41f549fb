#!/usr/bin/env bash
# Runs an operator on a throwaway control plane, puts every feature to use, and prints what is
# then stored. It takes about three minutes, since a revocation needs two minutes' notice.
#
#   stored-fixture.sh LAYCAN > tests/cli/stored/VERSION-cluster.json
#
# LAYCAN is the binary of that version. python3 serves the answers of a ResourceManager.
set -euo pipefail
# shellcheck source=hack/lib.sh
source "$(dirname -- "$0")/lib.sh"

(($# == 1)) || usage
laycan=$1
need etcd kube-apiserver kube-scheduler kube-controller-manager kubectl
dir=$(mktemp -d)
export KUBECONFIG=$dir/kubeconfig KUBECACHEDIR=$dir/cache
operator='' resource_manager=''
exec 3>&1 1>&2

clean_up() {
  # shellcheck disable=SC2086 # Either may be empty.
  kill -KILL $operator $resource_manager 2>/dev/null || true
  "$root/hack/control-plane.sh" down "$dir"
  rm -rf "$dir"
}

start_operator() {
  "$laycan" run --listen 127.0.0.1:0 --lease-duration 1m &
  operator=$!
}

crash_operator() {
  kill -KILL "$operator"
  wait "$operator" || true
  operator=''
}

start_resource_manager() {
  local api=$dir/yarn/ws/v1/cluster recorded=$root/tests/hadoop/recorded/3.4.1
  local body='import json, sys; print(json.load(sys.stdin)["body"])'
  mkdir -p "$api/apps"
  python3 -c "$body" <"$recorded/info.json" >"$api/info"
  python3 -c "$body" <"$recorded/running.json" >"$api/apps/application_1_0001"
  python3 -u -m http.server --bind 127.0.0.1 --directory "$dir/yarn" 0 >"$dir/yarn.log" 2>&1 &
  resource_manager=$!
  retry 60 grep -q 'port [0-9]' "$dir/yarn.log"
  yarn_port=$(sed -n 's/.* port \([0-9]*\) .*/\1/p' "$dir/yarn.log")
}

in_minutes() {
  python3 -c "import time; print(time.strftime('%FT%TZ', time.gmtime(time.time() + $1 * 60)))"
}

# Each of these prints a manifest.
ours() { printf -- '---\n{apiVersion: laycan.dev/v1alpha1, kind: %s, metadata: {name: %s}, spec: {%s}}\n' "$@"; }
queue() { ours Queue "$1" "$2"; }
# reservation NAME QUEUE REQUESTS [FIELDS]
reservation() { ours Reservation "$1" "queueName: $2, requests: [$3]${4:+, $4}"; }
# gpus COUNT EACH DURATION [FIELDS]
gpus() { echo "{name: gpus-$2, count: $1, resources: {nvidia.com/gpu: $2}, duration: $3${4:+, $4}}"; }

# node NAME POOL
node() {
  local resources='{cpu: "32", memory: 128Gi, pods: "110", nvidia.com/gpu: "8"}'
  cat <<YAML
---
apiVersion: v1
kind: Node
metadata: {name: $1, labels: {pool: $2, kubernetes.io/hostname: $1}}
status: {capacity: $resources, allocatable: $resources, conditions: [{type: Ready, status: "True"}]}
YAML
}

# pod NAME GPUS LABELS FIELDS
pod() {
  cat <<YAML
---
apiVersion: v1
kind: Pod
metadata: {name: $1, labels: {$3}}
spec: {containers: [{name: main, image: none, resources: {limits: {nvidia.com/gpu: $2}}}], $4}
YAML
}

# await KIND/NAME FIELD [VALUE]
await() { kubectl wait --timeout=300s "$1" --for="jsonpath={$2}${3:+=$3}"; }
await_risk() { await "lcr/$1" '.status.conditions[?(@.type=="AtRisk")].reason' "$2"; }

# Does the kubelet's part.
set_phase() {
  await "pod/$1" .spec.nodeName
  kubectl patch "pod/$1" --subresource=status --type=merge \
    -p "{\"status\": {\"phase\": \"$2\", \"conditions\": [{\"type\": \"Ready\", \"status\": \"True\"}]}}"
}

trap clean_up EXIT
"$root/hack/control-plane.sh" up "$dir" --full
"$laycan" crds | kubectl apply --server-side -f -
kubectl wait --for=condition=Established crd --all
kubectl label namespace default team=ml
start_resource_manager
start_operator

gated='schedulingGates: [{name: laycan.dev/admission}]'
soon="start: $(in_minutes 14)" hour="start: $(in_minutes 60)" tomorrow="start: $(in_minutes 1440)"
{
  for name in named-1 named-2 lost-1 lost-2 switched-1 switched-2 shared-1 guarded-1; do
    node "$name" "${name%-*}"
  done
  queue pool "capacity: {cpu: 256, memory: 2Ti, nvidia.com/gpu: 64}, horizon: 14d, maxPriority: 5,
    capacityWindows: [{start: $(in_minutes 7200), end: $(in_minutes 8640), capacity: {default: 50%}}]"
  queue absolute 'parentName: pool, capacity: {cpu: 32, nvidia.com/gpu: 16},
    namespaceSelector: {matchLabels: {team: ml}}'
  queue percent 'parentName: pool, capacity: {default: 50%}, maxCapacity: {default: 75%},
    bookUpTo: Maximum, sharing: {window: 1d, average: 50%, peak: 75%}'
  queue weighted 'parentName: pool, capacity: {default: 2w}'
  queue closed 'parentName: pool, capacity: {default: 1w}, state: Closed'
  queue orphan 'parentName: missing, capacity: {default: 100%}'
  queue invalid 'capacity: {cpu: 50%}'
  queue shrunk 'capacity: {nvidia.com/gpu: 8}'
  queue deleted 'capacity: {nvidia.com/gpu: 8}'
  queue named 'nodeSelector: {matchLabels: {pool: named}}, placement: Nodes, horizon: 14d,
    leadTime: 1m, disruptionBudgets: Override'
  queue lost 'nodeSelector: {matchLabels: {pool: lost}}, placement: Nodes'
  for name in switched shared guarded; do queue "$name" "nodeSelector: {matchLabels: {pool: $name}}"; done
  ours YarnCluster active "resourceManagers: ['http://127.0.0.1:$yarn_port'], access: Anonymous,
    authentication: {userName: laycan}, proxy: {allowedPaths: ['/api/v1/**']}"
  ours YarnCluster stalled 'yarnSite: {configMapName: missing}, caBundle: {configMapName: missing},
    authentication: {basic: {secretName: missing}}, namespaceSelector: {matchLabels: {team: ml}}'
} | kubectl create -f -
kubectl taint nodes --all node.kubernetes.io/not-ready-
await lcq/guarded '.status.maximum.nvidia\.com/gpu' 8

{
  reservation revoked shrunk "$(gpus 1 8 1h)" "$soon"
  reservation capacity-lost shrunk "$(gpus 1 8 1h)" "$tomorrow"
  reservation queue-deleted deleted "$(gpus 1 8 1h)" "$tomorrow"
  reservation node-lost lost "$(gpus 2 5 1h)" "$tomorrow"
  reservation fragmented switched "$(gpus 3 5 1h)" "$tomorrow"
  reservation foreign-pods shared "$(gpus 1 8 1h)" "$hour"
  reservation running named "$(gpus 2 4 6h 'nodeSelector: {pool: named}')" 'application: {spark: {name: driver}}'
  reservation series-on-nodes named "$(gpus 1 8 1h)" 'recurrence: {schedule: "@daily"}'
  reservation application-ended named "$(gpus 1 1 6h)" 'application: {spark: {name: finished}}'
  reservation on-yarn weighted "$(gpus 1 1 6h)" 'application: {yarn: {clusterName: active, id: application_1_0001}}'
  reservation application-missing weighted "$(gpus 1 1 6h)" 'application: {spark: {name: missing}}'
  reservation idle weighted "$(gpus 1 1 6h)" 'idleTimeout: 10s'
  reservation completed percent "$(gpus 1 1 5s)" 'ttlSecondsAfterFinished: 86400'
  reservation expired weighted "$(gpus 1 1 1h)" "start: $(in_minutes -120)"
  reservation remainder weighted "$(gpus 1 1 6h)" "start: $(in_minutes -120)"
  reservation resized weighted "$(gpus 1 1 6h)"
  reservation rejected absolute "$(gpus 1 17 1h)"
  reservation in-closed closed "$(gpus 1 1 1h)"
  reservation warned percent '{name: bytes, resources: {cpu: 500m, memory: 4096}, duration: 6h}'
  reservation holder absolute "$(gpus 2 8 25h)" "$tomorrow, priority: 3"
  reservation edit-refused absolute "$(gpus 1 8 1h)" "$hour"
  reservation waves percent "$(gpus 8 8 1h 'gangSize: 2')" "deadline: $(in_minutes 4320), timePreference: Latest"
  for policy in Together Independent Any Ordered OrderedNoGap; do
    reservation "$(tr '[:upper:]' '[:lower:]' <<<"$policy")" percent "$(gpus 2 1 1h), $(gpus 1 2 30m)" \
      "requestPolicy: $policy, earliestStart: $(in_minutes 600)"
  done
  reservation nightly weighted "$(gpus 1 2 2h)" "recurrence: {schedule: '0 22 * * 1-5',
    timeZone: Europe/Berlin, finishBy: '06:00', until: $(in_minutes 43200)}"
  pod stranger 4 '' 'nodeName: shared-1'
  pod guarded 8 'laycan.dev/queue: guarded, app: guarded' "$gated"
  pod driver 4 'laycan.dev/reservation: running, spark-role: driver' "$gated"
  pod finished 1 'laycan.dev/reservation: application-ended, spark-role: driver' "$gated"
  pod held 8 'laycan.dev/reservation: foreign-pods' "$gated"
  pod backfilled 2 'laycan.dev/queue: named' "$gated, activeDeadlineSeconds: 600"
} | kubectl create -f -
kubectl create poddisruptionbudget guarded --selector=app=guarded --min-available=1
await lcr/nightly .status.phase

{
  queue shrunk 'capacity: {nvidia.com/gpu: 4}'
  queue switched 'nodeSelector: {matchLabels: {pool: switched}}, placement: Nodes'
  reservation waitlisted absolute "$(gpus 1 1 1h)" "$tomorrow"
  reservation skipping absolute "$(gpus 1 4 1h)" 'recurrence: {schedule: "0 12 * * *", onConflict: Skip}'
  reservation edit-refused absolute "$(gpus 1 8 1h)" "$tomorrow"
} | kubectl apply -f -
kubectl delete lcq/deleted node/lost-2
for name in stranger guarded driver backfilled; do set_phase "$name" Running; done
set_phase finished Succeeded
{
  reservation budget guarded "$(gpus 1 8 6h)"
  reservation resized weighted '{name: gpus-1, resources: {nvidia.com/gpu: 2}, duration: 6h}'
} | kubectl apply -f -
await lcr/revoked .status.reason Revoked

# A leader that finds no Lease voids what its predecessor may have sent.
crash_operator
kubectl delete lease laycan
start_operator
await lcr/waitlisted .status.voidedVersion
await lcr/idle .status.phase Completed
await lcr/application-ended .status.phase Completed
await lcr/on-yarn .status.application.master.host
await lcr/running .status.used
await_risk capacity-lost CapacityLost
await_risk queue-deleted QueueNotFound
await_risk node-lost NodeLost
await_risk fragmented Fragmented
await_risk foreign-pods ForeignPods

# A write stays in the Lease's record until the next renewal.
has_record() { kubectl get lease laycan -o yaml | grep -q default/last/; }
reservation last weighted "$(gpus 1 1 1h)" "$tomorrow" | kubectl create -f -
await lcr/last .status.phase Admitted
await_risk budget DisruptionBudget
crash_operator
has_record || die "the Lease was renewed before the operator stopped; run this again"

kubectl get namespaces,nodes,pods,poddisruptionbudgets,leases,yarnclusters,lcq,lcr -o json >&3
