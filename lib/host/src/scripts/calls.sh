# shellcheck shell=sh
# The other side of caller.sh. These run in the job's folder.

# offer_program NAME TEXT. A job that runs already may be reading the file.
offer_program() {
    [ ! -x "bin/$1" ] || return 0
    mkdir -p bin
    printf %s "$2" >"bin/$1"
    chmod 755 "bin/$1"
}

# print_request CALL. Its program may have been stopped meanwhile.
print_request() {
    cat "$1/request" 2>/dev/null || :
}

# reply CALL TEXT STATUS STDOUT STDERR. TEXT goes to the job's log. The job is then followed on.
reply() {
    printf '$ %s\n' "$2" >>output || :
    if mv "$1/request" "$1/answered" 2>/dev/null; then
        { printf %s "$4" >"$1/stdout" && printf %s "$5" >"$1/stderr"; } || set -- "$1" "$2" 1
        ln -s "$3" "$1/status" || :
    fi
    # shellcheck disable=SC2034 # follow_job reads both.
    owner=$(readlink owner) state=running
    echo continued
}
