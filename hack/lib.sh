# shellcheck shell=bash
# Shared by the scripts here. They keep to bash 3.2, which is what macOS has.

root=$(cd -- "$(dirname -- "${BASH_SOURCE[0]}")/.." && pwd -P)

die() {
  echo "${0##*/}: $*" >&2
  exit 1
}

# Prints the calling script's opening comment, which is its manual.
usage() {
  sed -n '2,/^[^#]/s/^# \{0,1\}//p' "$0" >&2
  exit 2
}

# need PROGRAM...: puts them on PATH, fetching those that are missing.
need() {
  PATH=$("$root/hack/tools.sh" "$@") || exit
}

# retry SECONDS COMMAND...: runs COMMAND until it succeeds; fails once the time is up.
retry() {
  local deadline=$((SECONDS + $1))
  shift
  until "$@" >/dev/null 2>&1; do
    ((SECONDS < deadline)) || return 1
    sleep 0.1
  done
}

# executable KIND CARGO_ARG...: runs cargo, and prints the path of the `bin` or `test` that it built.
executable() {
  local kind=$1
  shift
  (cd "$root" && cargo "$@" --locked --message-format=json-render-diagnostics) |
    sed -n '/"kind":\["'"$kind"'"\]/s/.*"executable":"\([^"]*\)".*/\1/p'
}

# The image that deploy/install.yaml runs.
default_image() {
  echo "laycan:$(sed -n 's/^version = "\(.*\)"$/\1/p' "$root/Cargo.toml")"
}
