#!/usr/bin/env bash
# Shows a yes, a no, a promotion and a Job's promised start on a throwaway control plane.
#
#   demo.sh [--stay]     --stay keeps it all up until Ctrl-C
#
# $LAYCAN names a binary to use instead of building one.
set -euo pipefail
# shellcheck source=hack/lib.sh
source "$(dirname -- "$0")/lib.sh"

[[ $# == 0 || $* == --stay ]] || usage
cd "$root"

say() { printf '\n# %s\n' "$*"; }

show() {
  printf '$ %s\n' "$*"
  "$@"
}

has_phase() { [[ $(kubectl get reservation "$1" -o 'jsonpath={.status.phase}') == "$2" ]]; }

await() {
  retry 120 "$@" && return
  tail -n 20 "$dir/laycan.log" >&2
  die "gave up waiting for: $*"
}

clean_up() {
  if [[ -n $operator ]]; then
    kill "$operator" 2>/dev/null || true
    wait "$operator" || true
  fi
  hack/control-plane.sh down "$dir"
  rm -rf "$dir"
}

need etcd kube-apiserver kubectl
laycan=${LAYCAN:-$(executable bin build --bin laycan)}
operator=
dir=$(mktemp -d)
trap clean_up EXIT
trap 'exit 130' INT TERM HUP
export KUBECONFIG=$dir/kubeconfig KUBECACHEDIR=$dir/cache

say "Starting etcd, kube-apiserver and laycan on loopback"
hack/control-plane.sh up "$dir"
"$laycan" crds | kubectl apply --server-side -f -
await kubectl get laycan
"$laycan" run --listen 127.0.0.1:0 >"$dir/laycan.log" 2>&1 &
operator=$!

say "A pool of GPUs, split between two teams"
show kubectl apply -f examples/quickstart/queues.yaml
await kubectl wait --for=condition=Ready --timeout=5s queues --all
show kubectl get queues

say "A yes: research's 16 GPUs, for 12 hours"
show kubectl apply -f examples/quickstart/train.yaml
await has_phase train Active
show kubectl get reservations

say "A no, with why and when"
show kubectl apply -f examples/quickstart/waiter.yaml
await has_phase sweep Waitlisted
show kubectl get reservations
kubectl get reservation sweep -o 'jsonpath={"\n"}{.status.conditions[?(@.type=="Admitted")].message}{"\n"}'

say "The first booking is given up, and the waiter takes its place"
show kubectl delete reservation train
await kubectl wait --for=condition=Admitted --timeout=5s reservation/sweep
show kubectl get reservations

say "A Job books itself, and is told when it will start"
laycan() { "$laycan" "$@"; }
show laycan submit examples/jobs/evaluate.yaml -q research --for 2h

if (($# == 0)); then
  say "Done. \`make demo STAY=1\` keeps the cluster up to play with."
  exit
fi
say "Up until Ctrl-C; laycan logs to $dir/laycan.log. In another terminal:"
printf 'export KUBECONFIG=%q PATH=%q:%q:"%s"\n' \
  "$KUBECONFIG" "$(dirname "$laycan")" "$(dirname "$(command -v kubectl)")" "\$PATH"
echo "kubectl get laycan -A"
wait "$operator"
