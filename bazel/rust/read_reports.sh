#!/usr/bin/env bash
# Prints every file that write_report.sh left in this test's data, and fails if its check did.
set -euo pipefail

mapfile -t reports < <(find . -name '*.report' | sort)
((${#reports[@]})) || { echo "error: this test has no reports in its data" >&2; exit 1; }

status=0
for report in "${reports[@]}"; do
    head -n -1 "$report"
    [[ $(tail -n 1 "$report") == "exit status 0" ]] || status=1
done
exit "$status"
