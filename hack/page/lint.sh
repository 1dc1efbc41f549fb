#!/usr/bin/env bash
# Checks the calendar page's types, lints and formatting. With --write, mends what it can.
set -euo pipefail
# shellcheck source=hack/lib.sh
source "$(dirname -- "$0")/../lib.sh"
cd "$root/hack/page"

need npm
[[ node_modules -nt package-lock.json ]] || npm ci --no-audit --no-fund --ignore-scripts
PATH=$PWD/node_modules/.bin:$PATH
tsc
cd "$root/src/page/files"
biome check --error-on-warnings "$@"
