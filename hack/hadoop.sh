#!/usr/bin/env bash
# Fetches what the Hadoop suite runs, and prints the directory that holds it.
#
#   LAYCAN_HADOOP=$(hack/hadoop.sh [VERSION...])
#
#   tools/bin, tools/sbin   Java 8, which every release runs on, and a Kerberos KDC
#   VERSION.classpath       that release's jars, and the classes in tests/hadoop/java
#
# Needs Maven, and micromamba, mamba or conda. Downloads are kept in $LAYCAN_CACHE.
set -euo pipefail
# shellcheck source=hack/lib.sh
source "$(dirname -- "$0")/lib.sh"

dir=$cache/hadoop
(($# > 0)) || set -- 2.2.0 2.6.5 2.10.2 3.4.1
mkdir -p "$dir"

fetch_jars() {
  local profile=timeline
  case $1 in 2.[0-8].*) profile='!timeline' ;; esac
  command -v mvn >/dev/null || die "Hadoop comes from Maven Central; install Maven"
  echo "Fetching Hadoop $1 from Maven Central"
  MAVEN_OPTS="-XX:TieredStopAtLevel=1 -XX:+UseSerialGC ${MAVEN_OPTS:-}" \
    mvn --batch-mode --quiet --strict-checksums --file "$root/hack/hadoop/pom.xml" \
    --activate-profiles "$profile" -Dhadoop.version="$1" -Dmaven.repo.local="$dir/maven-$1" \
    org.apache.maven.plugins:maven-dependency-plugin:3.6.1:build-classpath \
    -DincludeScope=runtime -Dmdep.outputFile="$dir/$1.jars"
}

prepare() {
  local sources=("$root"/tests/hadoop/java/*.java) classes
  if ! cmp -s "$root/hack/hadoop/pom.xml" "$dir/$1.pom"; then
    fetch_jars "$1"
    cp "$root/hack/hadoop/pom.xml" "$dir/$1.pom"
  fi
  classes=$dir/classes-$1-$(cat "${sources[@]}" | cksum | cut -d' ' -f1)
  if [[ ! -e $classes/.complete ]]; then
    mkdir -p "$classes"
    "$dir/tools/bin/javac" -J-XX:TieredStopAtLevel=1 -proc:none -Werror -Xlint:all,-path,-classfile \
      -classpath "$(<"$dir/$1.jars")" -d "$classes" "${sources[@]}"
    touch "$classes/.complete"
  fi
  echo "$classes:$(<"$dir/$1.jars")" >"$dir/$1.classpath"
}

# In a subshell, so that Maven keeps the Java that it has.
(cached hadoop/tools from_conda openjdk=8 krb5=1.22) ||
  die "could not fetch Java 8 and Kerberos from conda-forge; that needs micromamba, mamba or conda"
# Maven waits on one small file after another, so the releases are fetched side by side.
jobs=()
for version; do
  prepare "$version" >&2 &
  jobs+=($!)
done
failed=
for job in "${jobs[@]}"; do wait "$job" || failed=1; done
[[ -z $failed ]] || die "could not prepare every release"
echo "$dir"
