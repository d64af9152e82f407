#!/usr/bin/env bash
# Checks every shell script in the checkout, known by its name or its first line.
set -euo pipefail

is_script() {
    case $1 in
        *.tmpl | *.gotmpl) return 1 ;;
        *.sh) return 0 ;;
        *) head -n 1 "$1" | grep -qaE '^#!.*[/ ](ba|da)?sh\b' ;;
    esac
}

scripts=()
while read -r file; do
    if is_script "$file"; then scripts+=("$file"); fi
done < <(find -L . -type f ! -name '*.test' | sort)

echo "Checking ${#scripts[@]} scripts"
shellcheck --external-sources "${scripts[@]}"
