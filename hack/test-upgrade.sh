#!/usr/bin/env bash
# Installs an earlier release with Helm on a real kubelet, starts booked pods, upgrades to this
# tree and rolls back, while requests compete for the same room. Needs what kubelet.sh needs.
#
#   test-upgrade.sh REVISION
#
# Both binaries are built unoptimised, unless $OLD_LAYCAN or $LAYCAN names one.
set -euo pipefail
# shellcheck source=hack/lib.sh
source "$(dirname -- "$0")/lib.sh"
cd "$root"

device=e2e.laycan.dev/device

prepare() {
  need helm
  work=$(mktemp -d)
  trap 'rm -rf "$work"' EXIT
  mkdir "$work/old"
  git archive "$1" | tar -x -C "$work/old"
  if [[ -z ${OLD_LAYCAN:-} ]]; then
    OLD_LAYCAN=$(executable bin build --bin laycan --manifest-path "$work/old/Cargo.toml" --target-dir "$cache/old-build")
  fi
  LAYCAN=$OLD_LAYCAN hack/image.sh "$work/old.tar" laycan:old
  LAYCAN=${LAYCAN:-$(executable bin test --no-run --test e2e)} hack/image.sh "$work/new.tar" laycan:new
  hack/kubelet.sh "$root/hack/test-upgrade.sh" --beside-kubelet "$work"
}

# reservation NAME PODS FIELD
reservation() {
  kubectl create -f - >/dev/null <<YAML
---
{apiVersion: laycan.dev/v1alpha1, kind: Reservation, metadata: {name: $1},
 spec: {queueName: pool, $3, requests: [{name: w, count: $2, resources: {$device: 1}, duration: 1h}]}}
YAML
}

in_hours() { date --utc --date "@$((began + $1 * 3600))" +%FT%TZ; }

# run_pod NAME LABEL
run_pod() {
  kubectl create -f - <<YAML
---
{apiVersion: v1, kind: Pod, metadata: {name: $1, labels: {$2}},
 spec: {containers: [{name: main, image: "busybox:e2e", resources: {limits: {$device: 1}}}]}}
YAML
  kubectl wait --for=condition=Ready --timeout=2m "pod/$1"
  kubectl get "pod/$1" -o jsonpath='{.metadata.annotations}' | grep -q laycan.dev/released ||
    die "$1 started without laycan"
}

# Pairs that each want three of the five devices in the same hour.
compete() {
  local hour=$((30 + pairs))
  until [[ -e $work/stop ]]; do
    hour=$((hour + 1))
    reservation "rival-$hour-a" 3 "start: $(in_hours "$hour")"
    reservation "rival-$hour-b" 3 "start: $(in_hours "$hour")"
    sleep 0.5
  done
}

has_only_pods_of() {
  [[ $(kubectl -n laycan-system get pods -o jsonpath='{.items[*].spec.containers[0].image}') == "$1 $1" ]]
}

is_all_judged() { ! kubectl get lcr -o jsonpath='{range .items[*]}<{.status.phase}>{end}' | grep -q '<>'; }

promises_and_pods() {
  kubectl get lcr -o jsonpath='{range .items[?(@.status.booking)]}{.metadata.uid} {.status.booking}{"\n"}{end}'
  kubectl get pods -o jsonpath='{range .items[*]}{.metadata.uid} {.metadata.deletionTimestamp} {.status.containerStatuses[0].state}{"\n"}{end}'
}

# change IMAGE HELM_ARG...
change() {
  local image=$1 competitor winners
  shift
  promises_and_pods | sort >"$work/before"
  rm -f "$work/stop"
  compete &
  competitor=$!
  helm --namespace laycan-system "$@" --wait
  retry 180 has_only_pods_of "$image" || die "the pods are not all $image"
  touch "$work/stop"
  wait "$competitor"
  retry 120 is_all_judged || die "$image leaves requests unjudged"
  run_pod "under-${image#*:}" 'laycan.dev/reservation: running'

  promises_and_pods | sort | comm -23 "$work/before" - >"$work/changed"
  [[ ! -s $work/changed ]] || die "a booking has moved, or a pod has stopped: $(cat "$work/changed")"
  pairs=$(kubectl get lcr -o name | grep -c 'rival.*a$')
  winners=$(kubectl get lcr -o jsonpath='{range .items[?(@.status.booking)]}{.metadata.name}{"\n"}{end}' | grep '^rival')
  [[ $(wc -l <<<"$winners") == "$pairs" && $(cut -d - -f 2 <<<"$winners" | sort -u | wc -l) == "$pairs" ]] ||
    die "of $pairs pairs, these are booked: $winners"
  echo "On $image, $(wc -l <"$work/before") bookings and pods are as they were, and one of each of $pairs pairs is booked."
}

beside_kubelet() {
  began=$(date +%s) pairs=0
  ctr -n k8s.io images import "$work/old.tar"
  ctr -n k8s.io images import "$work/new.tar"
  kubectl patch node laycan-test --subresource=status --type=merge \
    -p "{\"status\": {\"capacity\": {\"$device\": \"5\"}, \"allocatable\": {\"$device\": \"5\"}}}"
  helm install laycan "$work/old/deploy/chart" -n laycan-system --create-namespace --set image.tag=old --wait
  kubectl create -f - <<YAML
---
{apiVersion: laycan.dev/v1alpha1, kind: Queue, metadata: {name: pool},
 spec: {nodeSelector: {matchLabels: {kubernetes.io/hostname: laycan-test}}, placement: Nodes, horizon: 60d}}
YAML
  kubectl wait --for=condition=Ready --timeout=2m lcq/pool
  reservation running 4 "start: $(in_hours 0)"
  reservation tomorrow 4 "start: $(in_hours 24)"
  reservation series 1 "recurrence: {schedule: '0 0 */1 * 1-5'}"
  kubectl wait --for=condition=Ready --timeout=2m lcr --all
  run_pod first 'laycan.dev/reservation: running'
  run_pod second 'laycan.dev/reservation: running'

  change laycan:new upgrade laycan deploy/chart --set image.tag=new
  change laycan:old rollback laycan
}

if [[ ${1:-} == --beside-kubelet ]]; then
  work=$2
  beside_kubelet
else
  (($# == 1)) || usage
  prepare "$1"
fi
