#!/usr/bin/env bash
# Usage: build_script.sh PROGRAM RESULT [RESULT_OF_DEPENDENCY...]
# Runs a build script as Cargo would. The folder RESULT gets:
#   out/      its OUT_DIR
#   flags     arguments for rustc, one a line
#   env       variables for rustc
#   metadata  DEP_* variables for the build scripts of direct dependents
set -euo pipefail
program=$1
result=$2
shift 2

variable_name() {
    local name=${1^^}
    echo "${name//-/_}"
}

for dependency; do
    while read -r assignment; do export "${assignment?}"; done <"$dependency/metadata"
done

# target_os="linux" becomes CARGO_CFG_TARGET_OS=linux; a repeated key is a list.
while IFS='=' read -r key value; do
    name=CARGO_CFG_${key^^}
    export "$name=${!name:+${!name},}${value//\"/}"
done < <(rustc --print=cfg --target="$TARGET" -Copt-level="$OPT_LEVEL")

NUM_JOBS=$(nproc)
export NUM_JOBS CARGO_MAKEFLAGS=-j$NUM_JOBS CARGO_ENCODED_RUSTFLAGS='' OUT_DIR=$result/out
export CARGO=$TOOLS/bin/cargo RUSTC=$TOOLS/bin/rustc RUSTDOC=$TOOLS/bin/rustdoc
mkdir -p "$OUT_DIR"
touch "$result"/{flags,env,metadata}

if ! (cd "$CARGO_MANIFEST_DIR" && "$program") >"$result/stdout" 2>"$result/stderr"; then
    tail -n 100 "$result/stdout" "$result/stderr" >&2
    echo "error: the build script of $CARGO_PKG_NAME failed; see bazel/cargo/adjustments.bzl" >&2
    exit 1
fi

sed -nE 's/^cargo::?(metadata=)?//p' "$result/stdout" | while IFS='=' read -r key value; do
    case $key in
        rustc-cfg) echo "--cfg=$value" >>"$result/flags" ;;
        rustc-link-lib) echo "-l$value" >>"$result/flags" ;;
        rustc-link-search) echo "-L$value" >>"$result/flags" ;;
        rustc-link-arg) echo "-Clink-arg=$value" >>"$result/flags" ;;
        rustc-flags) tr -s ' ' '\n' <<<"$value" >>"$result/flags" ;;
        rustc-env) echo "$value" >>"$result/env" ;;
        rustc-* | rerun-if-* | warning) ;;
        *) echo "$(variable_name "DEP_${CARGO_MANIFEST_LINKS-}_$key")=$value" >>"$result/metadata" ;;
    esac
done

# The logs differ from run to run, and would make dependents compile again.
rm "$result"/{stdout,stderr}
