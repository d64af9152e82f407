#!/bin/sh
# Usage: example.sh CAULK...
# Runs the README's example in a folder that holds `examples`, as a user who has never run caulk.
# shellcheck disable=SC2016 # The $5 is the example's.
set -eu
CAULK_HOME=$(mktemp -d)
export CAULK_HOME
trap 'rm -rf "$CAULK_HOME"' EXIT

prints_the_price() {
    output=$("$@")
    echo "$output"
    case $output in
        *'$5'*) ;;
        *) echo "error: \`$*\` did not print \$5" >&2 && exit 1 ;;
    esac
}

prints_the_price "$@" run examples/hello --cluster demo -e 'PRICE=$5'
prints_the_price "$@" run examples/hello --cluster demo
