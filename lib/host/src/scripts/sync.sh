# shellcheck shell=sh
# While a transfer runs, journal/ gets the lines that `manifest` lacks. flush.sh has more on `unflushed.*`.

boot=unknown
read -r boot 2>/dev/null </proc/sys/kernel/random/boot_id || :

# print_manifest FOLDER. Prints nothing if the pristine files cannot be trusted.
print_manifest() {
    [ -d "$1" ] || return 0
    cd "$1" || exit
    for link in unflushed.*; do
        if written=$(readlink "$link") && [ "$written" != "$boot" ]; then rm -f manifest "$link"; fi
    done
    is_folder pristine && [ -f manifest ] || return 0
    if [ -d journal ]; then
        for piece in manifest journal/*; do
            if [ -f "$piece" ]; then cat "$piece"; fi
            echo
        done >manifest.new
        commit_manifest
    fi
    cat manifest
}

commit_manifest() {
    mv -f manifest.new manifest
    # Half of a journal would tell lies, so it goes at once.
    discard journal.old
    mv journal journal.old
    discard journal.old
}

# begin_transfer FOLDER
begin_transfer() {
    mkdir -p "$1"
    cd "$1" || exit
    discard journal manifest.next "unflushed.$$"
    ln -s "$boot" "unflushed.$$"
    mkdir journal
}

# start_afresh HEADER
start_afresh() {
    discard manifest pristine
    mkdir pristine
    printf %s "$1" >manifest
}

# forget_files HEADER. What is there stays, and is sent again when it is next wanted.
forget_files() {
    discard manifest
    mkdir -p pristine
    printf %s "$1" >manifest
}

# disown_paths LINES
disown_paths() {
    printf %s "$1" >journal/0
}

# link_file FROM TO LINE. One that cannot be linked is left to travel.
link_file() {
    if [ -f "$1" ] && [ ! -L "$1" ] && ln -f "$1" "$2" 2>/dev/null; then printf '\n%s' "$3" >>manifest; fi
}

# The new manifest comes last, so a stream that was cut short cannot pass for a whole one.
receive_tree() {
    # GNU tar would read and write 10 KiB at a time. Others would refuse this as an argument.
    TAR_OPTIONS=--blocking-factor=512 tar -xpf -
    mv -f manifest.next manifest.new
    commit_manifest
}
