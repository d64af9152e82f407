#!/bin/sh
# Lies in a job's `bin`. It leaves its arguments for the caulk that follows the job, and waits for the reply.
job=${0%/bin/*}
call=$job/call.$$
mkdir "$call" || exit
trap 'rm -rf "$call"' EXIT
trap 'exit 1' HUP INT TERM
printf '%s\0' "$PWD" "$@" >"$call/new" && mv "$call/new" "$call/request" || exit
until [ -L "$call/status" ]; do
    if [ -L "$job/status" ] || [ ! -d "$call" ]; then
        echo "${0##*/}: the line that started this has ended, so caulk no longer listens" >&2
        exit 1
    fi
    sleep 0.1 2>/dev/null || sleep 1
done
cat "$call/stdout" 2>/dev/null
cat "$call/stderr" >&2
exit "$(readlink "$call/status")"
