#!/usr/bin/env bash
# Checks what is not Rust: scripts, workflows, the chart and what is generated from it.
set -euo pipefail
# shellcheck source=hack/lib.sh
source "$(dirname -- "$0")/lib.sh"
cd "$root"

need shellcheck actionlint zizmor helm kubectl promtool
find .ci/run hack -type f \( -name '*.sh' -o -name run \) -exec shellcheck --external-sources {} +
actionlint .github/workflows/*.yaml
zizmor --quiet --offline .github
helm lint --quiet --strict --kube-version 1.34.0 deploy/chart --set ui.enabled=true,monitoring.enabled=true,monitoring.labels.team=a
helm lint --quiet --strict --kube-version 1.34.0 deploy/chart --values tests/deploy/more-kinds.yaml
promtool check rules deploy/chart/files/alerts.yaml
promtool test rules tests/deploy/alerts.yaml
kubectl kustomize deploy >/dev/null
hack/generate.sh --check
