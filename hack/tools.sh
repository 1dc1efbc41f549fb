#!/usr/bin/env bash
# Finds or fetches the programs that the demo, the tests and the linters run.
#
#   PATH=$(hack/tools.sh PROGRAM...)
#   DIR=$(hack/tools.sh --manifests PROJECT)
#
# Prints a PATH that holds them all. A program in $KUBEBUILDER_ASSETS or on PATH is used as
# it is. Otherwise a pinned version comes from conda-forge if micromamba, mamba or conda is
# there; failing that, etcd, kube-apiserver and kubectl come from the envtest archive.
# A container runtime, Prometheus and promtool come from Debian's packages, unpacked and not installed.
# The controllers jobset and kueue are built from their Go modules. With --manifests, it prints
# a directory that holds the `crds` of jobset, kueue, training-operator, mpi-operator or kuberay.
# Downloads are kept in $LAYCAN_CACHE (default ~/.cache/laycan).
set -euo pipefail
# shellcheck source=hack/lib.sh
source "$(dirname -- "$0")/lib.sh"

kubernetes=1.34.3
envtest=1.34.1

conda_packages() {
  case $1 in
    etcd | kube-apiserver | kube-scheduler | kube-controller-manager)
      echo "kubernetes-server=$kubernetes kubernetes-client=$kubernetes etcd=3.4.16" ;;
    kubectl) echo "kubernetes-client=$kubernetes" ;;
    kubelet) echo "kubernetes-node=$kubernetes" ;;
    helm) echo kubernetes-helm=4.2.0 ;;
    actionlint) echo actionlint=1.7.12 ;;
    shellcheck) echo shellcheck=0.11.0 ;;
    lua) echo lua=5.4.8 ;;
    crane) echo crane=0.21.6 ;;
    zizmor) echo zizmor=1.23.1 ;;
    oauth2-proxy) echo oauth2-proxy=7.15.1 ;;
    npm) echo nodejs=22 ;;
    go) echo go-nocgo=1.26 ;;
    *) return 1 ;;
  esac
}

go_module() {
  case $1 in
    jobset) echo sigs.k8s.io/jobset@v0.10.1 ;;
    kueue) echo sigs.k8s.io/kueue@v0.17.8 ;;
    training-operator) echo github.com/kubeflow/training-operator@v1.9.3 ;;
    mpi-operator) echo github.com/kubeflow/mpi-operator@v0.8.0 ;;
    kuberay) echo github.com/ray-project/kuberay/ray-operator@v1.6.2 ;;
    *) return 1 ;;
  esac
}

# From envtest-releases.yaml in kubernetes-sigs/controller-tools.
envtest_sha512() {
  case $1 in
    darwin-amd64) echo d9e0464dc1708c36ab41147b5e364c8b8e201eafc14c299dcbe58ebeaa82c651b8e834647167a951ded8c6d08c616aadbae1673a54743f9c8fa15a278c78c0c0 ;;
    darwin-arm64) echo 43d7c10b74100d20044df7c73be03e26f8243a9cb7c1d3035e581ee7bb0c7ffcaf759b9e182186b5bb2f47d1608835414ca443181a02d9ecb6c9cf04b43e3809 ;;
    linux-amd64) echo c5e7c237ae18a8c65d0df1214b864ecd19aa9ff4f1383dbd477c202546d778c0f74efe15750ec38f57d8de26ba17cd62f404446cdd3c975399a5d4589de35cdd ;;
    linux-arm64) echo bf13d2456183e66d084e28e1c9eed6a408fb77a06d8d1fd0461a7d9bc0c90b63d29ea67870b28f80d1f992acb026007d6f43987753c859c81d6a78bc1ca2c903 ;;
    *) return 1 ;;
  esac
}

from_envtest() {
  local dir=$1 platform expected archive
  platform=$(platform)
  expected=$(envtest_sha512 "$platform") || die "there is no envtest archive for $platform"
  archive=envtest-v$envtest-$platform.tar.gz
  echo "Fetching $archive"
  mkdir -p "$dir/bin" &&
    curl --fail --silent --show-error --location --retry 3 --output "$dir/$archive" \
      "${ENVTEST_MIRROR:-https://github.com/kubernetes-sigs/controller-tools/releases/download}/envtest-v$envtest/$archive" ||
    return
  [[ $(openssl dgst -sha512 <"$dir/$archive") == *"$expected" ]] ||
    die "$archive does not match its pinned checksum"
  tar -xzf "$dir/$archive" -C "$dir/bin" --strip-components=2 && rm "$dir/$archive"
}

# Unpacking, unlike installing, starts no service.
from_debian() {
  local dir=$1 deb
  shift
  echo "Fetching $* from Debian"
  mkdir -p "$dir/bin" && (cd "$dir" && apt-get -qq -o APT::Sandbox::User=root download "$@") || return
  for deb in "$dir"/*.deb; do
    dpkg-deb --extract "$deb" "$dir/files" && rm "$deb" || return
  done
  find "$dir/files" -type f -perm -u+x \( -path '*bin/*' -o -path '*/cni/*' \) -exec ln -sf {} "$dir/bin" \;
}

need_go() { command -v go >/dev/null || fetch go; }

# from_go DIR PROJECT
from_go() {
  local dir=$1 package compiler=-dwarf=false
  package=$(go_module "$2")
  case $2 in
    kueue) package=${package/@//cmd/kueue@} ;;
    jobset) compiler+=' -N -l' ;; # It is never timed, and builds sooner unoptimised.
  esac
  echo "Building $package, which takes some minutes"
  need_go && CGO_ENABLED=0 GOGC=400 GOBIN=$dir/bin go install -gcflags="all=$compiler" -ldflags='-s -w' "$package"
}

# manifests_from_go DIR PROJECT
manifests_from_go() {
  local dir=$1 module source
  module=$(go_module "$2")
  echo "Fetching $module"
  need_go && mkdir -p "$dir/crds" && (cd "$dir" && go mod download "$module") || return
  source=$(go env GOMODCACHE)/$module
  case $2 in
    jobset)
      cp "$source"/config/components/crd/bases/*.yaml "$dir/crds" &&
        cp "$source/config/components/webhook/manifests.yaml" "$dir/webhooks.yaml" ;;
    kueue)
      cp "$source"/config/components/crd/bases/*.yaml "$dir/crds" &&
        cp "$source/config/components/webhook/manifests.yaml" "$dir/webhooks.yaml" &&
        cp "$source/config/components/manager/controller_manager_config.yaml" "$dir/config.yaml" ;;
    training-operator) cp "$source/manifests/base/crds/kubeflow.org_pytorchjobs.yaml" "$dir/crds" ;;
    mpi-operator) cp "$source/manifests/base/kubeflow.org_mpijobs.yaml" "$dir/crds" ;;
    kuberay) cp "$source/config/crd/bases/ray.io_rayjobs.yaml" "$dir/crds" ;;
  esac
}

print_manifests() {
  local module name
  module=$(go_module "$1") || usage
  name=$1-${module#*@}-manifests
  cached "$name" manifests_from_go "$1" || die "$module could not be fetched; see docs/testing.md"
  echo "$cache/$name"
}

fetch() {
  local packages
  case $1 in
    jobset | kueue)
      packages=$(go_module "$1")
      cached "$1-${packages#*@}" from_go "$1"
      return ;;
    containerd | ctr | runc | host-local)
      cached container-runtime from_debian containerd runc containernetworking-plugins
      return ;;
    busybox)
      cached busybox from_debian busybox-static
      return ;;
    prometheus)
      cached prometheus from_debian prometheus
      return ;;
    promtool) # a package of its own from Debian 13 on
      cached promtool from_debian promtool 2>/dev/null || cached promtool from_debian prometheus
      return ;;
  esac
  packages=$(conda_packages "$1") || return
  # shellcheck disable=SC2086 # a list of words
  cached "$(tr '= ' '-_' <<<"$packages")" from_conda $packages && return
  case $1 in
    etcd | kube-apiserver | kubectl) cached "envtest-$envtest" from_envtest ;;
    *) return 1 ;;
  esac
}

(($# > 0)) || usage
if [[ $1 == --manifests ]]; then
  (($# == 2)) || usage
  print_manifests "$2"
  exit
fi
PATH=${KUBEBUILDER_ASSETS:+$KUBEBUILDER_ASSETS:}$PATH
for program; do
  command -v "$program" >/dev/null || { fetch "$program" && command -v "$program" >/dev/null; } ||
    die "$program is not on PATH and could not be fetched; install it, or see docs/testing.md"
done
echo "$PATH"
