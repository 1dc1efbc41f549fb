#!/usr/bin/env bash
# Runs a throwaway Kubernetes control plane on loopback, with its state and logs in DIR.
#
#   control-plane.sh up DIR [--full]     etcd and kube-apiserver; with --full, also
#                                        kube-scheduler and kube-controller-manager
#   control-plane.sh stop DIR PROGRAM    kills one of them, as a crash would
#   control-plane.sh start DIR PROGRAM   starts it again, on the same data and ports
#   control-plane.sh down DIR            kills them all and leaves DIR
#
# DIR/kubeconfig is a cluster admin's, with the context `laycan-test`.
# DIR/kube-apiserver.flags may hold more flags for it, one to a line.
# Inside a private network namespace, API_ADDRESS=IP:PORT moves the API server.
set -euo pipefail
# shellcheck source=hack/lib.sh
source "$(dirname -- "$0")/lib.sh"

programs=(kube-controller-manager kube-scheduler kube-apiserver etcd)
patience=180

# Every process has DIR on its command line, so a reused pid is never mistaken for ours.
is_running() {
  [[ -f $dir/$1.pid && $(ps -ww -o args= -p "$(<"$dir/$1.pid")") == *"=$dir/"* ]]
}

is_stopped() { ! is_running "$1"; }

has_exited() { ! kill -0 "$(<"$dir/$1.pid")" 2>/dev/null; }

logged() { grep -q "$2" "$dir/$1.log"; }

api() {
  curl --fail --silent --noproxy '*' --max-time 10 --cacert "$dir/certs/apiserver.crt" \
    --header "@$dir/authorization" "https://$address$1"
}

# Nothing is dialled until the log shows that the port is ours.
is_ready() {
  case $1 in
    etcd) logged etcd 'ready to serve client requests' ;;
    kube-apiserver) logged "$1" 'Serving securely' && api /readyz && api /api/v1/namespaces/default ;;
    kube-scheduler) logged "$1" 'Starting Kubernetes Scheduler' ;;
    kube-controller-manager) api /api/v1/namespaces/default/serviceaccounts/default ;;
  esac
}

has_settled() { has_exited "$1" || is_ready "$1"; }

set_flags() {
  local clients=http://127.0.0.1:$etcd_port peers=http://127.0.0.1:$((etcd_port + 1))
  local flag progress=watch-progress-notify-interval
  case $1 in
    etcd)
      # Progress reports keep the API server's cache of a quiet resource current.
      [[ $(etcd --help 2>&1) == *" --$progress"* ]] || progress=experimental-$progress
      flags=(--data-dir="$dir/etcd" "--$progress=1s"
        --listen-client-urls="$clients" --advertise-client-urls="$clients"
        --listen-peer-urls="$peers" --initial-advertise-peer-urls="$peers"
        --initial-cluster="default=$peers") ;;
    kube-apiserver)
      # Endpoints may not hold a loopback address, hence no reconciler. Aggregator routing
      # reaches a webhook's pods directly, there being no kube-proxy.
      flags=(--etcd-servers="$clients" --cert-dir="$dir/certs"
        --bind-address="${address%:*}" --advertise-address="${address%:*}" --secure-port="${address#*:}"
        --endpoint-reconciler-type=none --service-cluster-ip-range=10.96.0.0/24
        --enable-aggregator-routing --kubelet-preferred-address-types=InternalIP
        --anonymous-auth=false --token-auth-file="$dir/tokens.csv" --authorization-mode=RBAC
        --client-ca-file="$dir/clients.crt"
        --service-account-issuer=https://kubernetes.default.svc
        --service-account-key-file="$dir/accounts.key"
        --service-account-signing-key-file="$dir/accounts.key")
      [[ ! -f $dir/$1.flags ]] || while read -r flag; do flags+=("$flag"); done <"$dir/$1.flags" ;;
    kube-scheduler)
      flags=(--kubeconfig="$dir/kubeconfig" --secure-port=0 --leader-elect=false) ;;
    kube-controller-manager)
      # The node lifecycle controller would taint the Nodes that have no kubelet.
      flags=(--kubeconfig="$dir/kubeconfig" --secure-port=0 --leader-elect=false
        '--controllers=*,-node-lifecycle-controller' --controller-start-interval=0
        --cluster-signing-cert-file="$dir/clients.crt" --cluster-signing-key-file="$dir/accounts.key"
        --root-ca-file="$dir/certs/apiserver.crt" --flex-volume-plugin-dir="$dir/flexvolume") ;;
    *) usage ;;
  esac
}

# Fails if the program exits or is not ready in time.
launch() {
  local flags
  set_flags "$1"
  : >"$dir/$1.log"
  "$1" "${flags[@]}" >>"$dir/$1.log" 2>&1 </dev/null &
  echo $! >"$dir/$1.pid"
  retry "$patience" has_settled "$1" && ! has_exited "$1"
}

give_up() {
  tail -n 20 "$dir/$1.log" >&2
  die "$1 did not start; its log is $dir/$1.log"
}

# Launches on ports drawn at random, below the ephemeral range, until it draws free ones.
launch_on_free_ports() {
  for _ in 1 2 3 4 5 6 7 8; do
    case $1 in
      etcd) etcd_port=$((20000 + RANDOM % 5000)) ;;
      *) address=${API_ADDRESS:-127.0.0.1:$((25001 + RANDOM % 5000))} ;;
    esac
    launch "$1" && return
    logged "$1" 'address already in use' || break
  done
  give_up "$1"
}

stop() {
  if is_running "$1"; then
    kill -KILL "$(<"$dir/$1.pid")" 2>/dev/null || true
    retry "$patience" is_stopped "$1" || die "$1 did not stop"
  fi
  rm -f "$dir/$1.pid"
}

down() {
  local program
  for program in "${programs[@]}"; do stop "$program"; done
}

write_kubeconfig() {
  cat >"$dir/kubeconfig" <<YAML
apiVersion: v1
kind: Config
current-context: laycan-test
contexts:
  - name: laycan-test
    context: {cluster: laycan-test, user: admin, namespace: default}
clusters:
  - name: laycan-test
    cluster:
      server: https://$address
      certificate-authority-data: $(openssl base64 -A <"$dir/certs/apiserver.crt")
users:
  - name: admin
    user: {token: "$1"}
YAML
}

up() {
  local program token
  for program in "${programs[@]}"; do
    is_stopped "$program" || die "a control plane is already up in $dir"
  done
  need etcd kube-apiserver "$@"
  trap down EXIT
  umask 077
  rm -rf "$dir/etcd" "$dir/certs"
  token=$(openssl rand -hex 16)
  echo "$token,admin,admin,system:masters" >"$dir/tokens.csv"
  echo "Authorization: Bearer $token" >"$dir/authorization"
  openssl ecparam -genkey -name prime256v1 -noout -out "$dir/accounts.key"
  openssl req -x509 -new -key "$dir/accounts.key" -subj /CN=clients -out "$dir/clients.crt"

  launch_on_free_ports etcd
  launch_on_free_ports kube-apiserver
  echo "$etcd_port $address" >"$dir/ports"
  write_kubeconfig "$token"
  for program; do launch "$program" || give_up "$program"; done
  trap - EXIT
}

(($# >= 2)) || usage
[[ $1 != up ]] || mkdir -p -- "$2"
dir=$(cd -- "$2" && pwd -P)
# etcd 3.4 runs on Arm only when told to.
[[ $(uname -m) == x86_64 ]] || export ETCD_UNSUPPORTED_ARCH=arm64

case $1:${3:-} in
  up:) up ;;
  up:--full) up kube-scheduler kube-controller-manager ;;
  down:) down ;;
  stop:?*) stop "$3" ;;
  start:?*)
    is_stopped "$3" || die "$3 is already running"
    need "$3"
    read -r etcd_port address <"$dir/ports"
    launch "$3" || give_up "$3" ;;
  *) usage ;;
esac
