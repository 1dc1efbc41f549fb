#!/usr/bin/env bash
# Builds a container image with no container engine, on Linux.
#
#   image.sh ARCHIVE [NAME:TAG]                     the operator: a release build, or $LAYCAN
#   image.sh ARCHIVE NAME:TAG PROGRAM [ARG...]      any other program, run with those ARGs
#
# The image holds the program, the shared libraries that it loads and this machine's CA
# certificates, and runs as user 65532. ARCHIVE is both an OCI layout and a Docker archive,
# so docker, podman, skopeo, ctr and kind all read it.
set -euo pipefail
# shellcheck source=hack/lib.sh
source "$(dirname -- "$0")/lib.sh"

(($# >= 1)) || usage
[[ $(uname -s) == Linux ]] || die "an image needs a Linux binary; elsewhere, use the Dockerfile"
archive=$1
name=${2:-$(default_image)}
[[ ${name##*/} == *:* ]] || die "$name has no tag"
if (($# >= 3)); then
  program=$3
  shift 3
else
  program=${LAYCAN:-$(executable bin build --release --bin laycan)}
  set -- run --listen=0.0.0.0:8080
fi

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
umask 022
mkdir -p "$work/layout/blobs/sha256" "$(dirname -- "$archive")"

# The same files give the same bytes.
pack() { tar --create --sort=name --mtime=@0 --owner=0 --group=0 --numeric-owner --directory "$@"; }

# Stores standard input as a blob, and sets `digest` and `descriptor` to describe it.
store() {
  local size
  cat >"$work/blob"
  digest=$(sha256sum <"$work/blob" | cut -d ' ' -f 1)
  size=$(stat --format=%s "$work/blob")
  descriptor="\"mediaType\":\"application/vnd.oci.image.$1\",\"digest\":\"sha256:$digest\",\"size\":$size"
  mv "$work/blob" "$work/layout/blobs/sha256/$digest"
}

entrypoint=/usr/local/bin/${program##*/}
install -D "$program" "$work/files$entrypoint"
# ldd fails on a static program, which needs nothing.
for library in $(ldd "$program" 2>/dev/null | grep -o '/[^ ]*' || true); do
  install -D "$library" "$work/files$library"
done
for bundle in /etc/ssl/certs/ca-certificates.crt /etc/pki/tls/certs/ca-bundle.crt ''; do
  [[ -n $bundle ]] || die "found no CA certificates to copy"
  [[ ! -f $bundle ]] || break
done
install -D --mode=644 "$bundle" "$work/files/etc/ssl/certs/ca-certificates.crt"

pack "$work/files" . >"$work/layer"
store layer.v1.tar <"$work/layer"
layer=$digest layer_descriptor=$descriptor

arguments=$( (($# == 0)) || printf '"%s",' "$@")
store config.v1+json <<JSON
{"architecture":"$(platform | cut -d - -f 2)","os":"linux",
 "config":{"User":"65532:65532","Env":["PATH=/usr/local/bin"],
  "Entrypoint":["$entrypoint"],"Cmd":[${arguments%,}]},
 "rootfs":{"type":"layers","diff_ids":["sha256:$layer"]}}
JSON
config=$digest

store manifest.v1+json <<JSON
{"schemaVersion":2,"mediaType":"application/vnd.oci.image.manifest.v1+json",
 "config":{$descriptor},"layers":[{$layer_descriptor}]}
JSON

# containerd wants the name in full, as the kubelet will ask for it.
if [[ $name != */* ]]; then
  full_name=docker.io/library/$name
elif [[ ${name%%/*} =~ [.:]|^localhost$ ]]; then
  full_name=$name
else
  full_name=docker.io/$name
fi
echo '{"imageLayoutVersion":"1.0.0"}' >"$work/layout/oci-layout"
cat >"$work/layout/index.json" <<JSON
{"schemaVersion":2,"manifests":[{$descriptor,"annotations":
 {"io.containerd.image.name":"$full_name","org.opencontainers.image.ref.name":"${name##*:}"}}]}
JSON
cat >"$work/layout/manifest.json" <<JSON
[{"Config":"blobs/sha256/$config","RepoTags":["$name"],"Layers":["blobs/sha256/$layer"]}]
JSON
pack "$work/layout" blobs index.json manifest.json oci-layout >"$archive"
echo "$archive holds $name ($(du --apparent-size -h "$archive" | cut -f 1))"
