#!/usr/bin/env bash
# Checks what is not Rust: scripts, workflows, the chart and what is generated from it.
set -euo pipefail
# shellcheck source=hack/lib.sh
source "$(dirname -- "$0")/lib.sh"
cd "$root"

need shellcheck helm kubectl
find .ci/run hack -type f \( -name '*.sh' -o -name run \) -exec shellcheck --external-sources {} +
helm lint --quiet --strict --kube-version 1.34.0 deploy/chart
kubectl kustomize deploy >/dev/null
hack/generate.sh --check
