# shellcheck shell=sh

# Starts a part of the output, which `Sections` finds by its name.
section() { printf '\n#%s\n' "$1"; }
