#!/usr/bin/env bash
# Runs a command against a one-node cluster with a real kubelet and containerd, and no
# container engine. Needs root, on Linux with cgroup v1.
#
#   kubelet.sh COMMAND [ARG...]
#
# The cluster and the command share private namespaces, with no route out; when the command
# ends, so does everything else. It gets KUBECONFIG (context `laycan-test`), and can load
# images with `ctr -n k8s.io images import`. One is there already: `busybox:e2e`, whose
# entry point is busybox.
set -euo pipefail
# shellcheck source=hack/lib.sh
source "$(dirname -- "$0")/lib.sh"

node=laycan-test
# The `kubernetes` Service's own address, so pods find the API server with no kube-proxy.
api_address=10.96.0.1
node_address=10.244.0.1
pod_network=10.244.0.0/24

# Prints "CONTROLLERS PATH" for this process, in each cgroup v1 hierarchy.
hierarchies() { awk -F : '$2 != "" { print $2, $3 }' /proc/self/cgroup; }

own_cgroups() {
  local controllers path mount
  hierarchies | while read -r controllers path; do
    mount=/sys/fs/cgroup/${controllers#name=}
    # A container may have its own cgroup mounted as the top.
    if [[ -d $mount$path ]]; then echo "$mount$path"; elif [[ -d $mount ]]; then echo "$mount"; fi
  done
}

remove_cgroup() { find "$1" -depth -type d -exec rmdir {} +; }

clean_up() {
  local status=$? cgroup
  for cgroup in "${cgroups[@]}"; do
    retry 30 remove_cgroup "$cgroup" || echo "could not remove $cgroup" >&2
  done
  if ((status == 0)); then rm -rf "$dir"; else echo "The cluster's logs are in $dir" >&2; fi
}

# Pods are put in children of our own cgroups, so whatever limits us limits them.
outside() {
  local parents parent setting
  (($# > 0)) || usage
  [[ $(uname -s) == Linux && $(id -u) == 0 && -n $(hierarchies) ]] ||
    die "a kubelet needs root, on Linux with cgroup v1; elsewhere, install kind"
  need etcd kube-apiserver kube-scheduler kube-controller-manager kubectl kubelet \
    containerd ctr runc host-local
  parents=$(own_cgroups)
  # Not under $TMPDIR: the path of a socket may have only 107 bytes.
  dir=$(mktemp -d /tmp/laycan-kubelet-XXXXXX)
  cgroups=()
  trap clean_up EXIT
  trap 'exit 130' INT TERM HUP
  for parent in $parents; do
    mkdir "$parent/${dir##*/}"
    cgroups+=("$parent/${dir##*/}")
    for setting in cpuset.cpus cpuset.mems; do
      [[ ! -f $parent/$setting ]] || cat "$parent/$setting" >"$parent/${dir##*/}/$setting"
    done
  done
  (
    need busybox
    "$root/hack/image.sh" "$dir/busybox.tar" busybox:e2e "$(command -v busybox)" sleep 2147483647
  ) >/dev/null
  (
    for parent in "${cgroups[@]}"; do echo "$BASHPID" >"$parent/cgroup.procs"; done
    exec unshare --net --mount --uts --ipc --cgroup --pid --fork --kill-child --mount-proc \
      "$0" --inside "$dir" "$@"
  )
}

make_mounts() {
  local mount controllers path setting
  mount -t sysfs sysfs /sys
  mount -t tmpfs cgroup /sys/fs/cgroup
  hierarchies | while read -r controllers _; do
    mount=/sys/fs/cgroup/${controllers#name=}
    [[ $controllers != name=* ]] || controllers=none,$controllers
    mkdir -p "$mount"
    mount -t cgroup -o "$controllers" cgroup "$mount"
    # Controllers that share a hierarchy are each expected under their own name.
    if [[ $mount == *,* ]]; then
      for path in ${controllers//,/ }; do ln -s "$mount" "/sys/fs/cgroup/$path"; done
    fi
  done
  for path in /run /var/lib /var/log; do
    mkdir -p "$dir/mounts$path"
    mount --bind "$dir/mounts$path" "$path"
  done
  # No namespace covers these. The kubelet is shown the values that it insists on, and
  # protectKernelDefaults forbids it to write them.
  for setting in vm/overcommit_memory=1 vm/panic_on_oom=0 kernel/panic=10 kernel/panic_on_oops=1 \
    kernel/keys/root_maxkeys=1000000 kernel/keys/root_maxbytes=25000000; do
    path=$dir/mounts/${setting//\//.}
    echo "${setting#*=}" >"$path"
    mount --bind "$path" "/proc/sys/${setting%=*}"
  done
  mount --make-rshared /
}

make_network() {
  echo "$node" >/proc/sys/kernel/hostname
  ip link set lo up
  ip address add "$api_address/32" dev lo
  # With no address of its own, a bridge changes its MAC as pods come and go.
  ip link add pods address 02:00:00:00:00:01 type bridge
  ip address add "$node_address/24" dev pods
  ip link set pods up
  mkdir "$dir/cni"
  cat >"$dir/cni/pods.conflist" <<JSON
{"cniVersion": "1.0.0", "name": "pods", "plugins": [{"type": "bridge", "bridge": "pods",
  "ipam": {"type": "host-local", "subnet": "$pod_network", "gateway": "$node_address",
    "routes": [{"dst": "0.0.0.0/0", "gw": "$node_address"}]}}]}
JSON
}

start_containerd() {
  cat >"$dir/containerd.toml" <<TOML
version = 2
[plugins."io.containerd.internal.v1.opt"]
path = "$dir/opt"
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "busybox:e2e"
restrict_oom_score_adj = true
disable_apparmor = true
cni = { bin_dir = "$(dirname "$(command -v host-local)")", conf_dir = "$dir/cni" }
TOML
  containerd --config "$dir/containerd.toml" >"$dir/containerd.log" 2>&1 </dev/null &
  retry 120 ctr version || die "containerd did not start"
  ctr -n k8s.io images import "$dir/busybox.tar" >/dev/null
}

start_kubelet() {
  cat >"$dir/kubelet.yaml" <<YAML
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
address: $node_address
healthzPort: 0
# Nothing outside these namespaces can reach it.
authentication: {anonymous: {enabled: true}, webhook: {enabled: false}}
authorization: {mode: AlwaysAllow}
cgroupDriver: cgroupfs
failCgroupV1: false
failSwapOn: false
protectKernelDefaults: true
oomScoreAdj: 0
makeIPTablesUtilChains: false
resolvConf: ""
volumePluginDir: $dir/volume-plugins
# A full disk must not cost us images that cannot be pulled again.
imageGCHighThresholdPercent: 100
evictionHard: {memory.available: 100Mi}
YAML
  kubelet --config "$dir/kubelet.yaml" --kubeconfig "$KUBECONFIG" --node-ip "$node_address" \
    >"$dir/kubelet.log" 2>&1 </dev/null &
  retry 120 kubectl wait --for=condition=Ready --timeout=5s "node/$node" || die "the node is not ready"
  # The controller that would lift this taint is off.
  kubectl taint node "$node" node.kubernetes.io/not-ready- >/dev/null
}

inside() {
  # Outside its namespaces, what follows would cover the machine's own /run and /var.
  (($$ == 1)) || usage
  dir=$1
  shift
  # The first process of a namespace gets only the signals that it handles.
  trap 'exit 130' INT TERM HUP
  export KUBECONFIG=$dir/kubeconfig KUBECACHEDIR=$dir/cache
  unset HTTP_PROXY HTTPS_PROXY ALL_PROXY http_proxy https_proxy all_proxy CONTAINERD_ADDRESS
  make_mounts
  make_network
  API_ADDRESS=$api_address:443 "$root/hack/control-plane.sh" up "$dir" --full
  start_containerd
  start_kubelet
  "$@"
}

if [[ ${1:-} == --inside ]]; then
  shift
  inside "$@"
else
  outside "$@"
fi
