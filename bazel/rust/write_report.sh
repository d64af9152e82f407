#!/usr/bin/env bash
# Usage: write_report.sh FILE COMMAND...
# Keeps a check's output and status for read_reports.sh, so that a finding fails a test and not
# the build. Only a killed check fails here, since that result must not be cached.
set -uo pipefail
file=$1
shift

"$@" >"$file" 2>&1
status=$?
echo "exit status $status" >>"$file"
((status < 128))
