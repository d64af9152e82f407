# shellcheck shell=sh
# While a transfer runs, journal/ gets the lines that `manifest` lacks. flush.sh has more on `unflushed.*`.

# A working copy from before there were ledgers was made from the manifest, which is about to change.
start_ledger() {
    if is_folder work && [ ! -s placed ] && [ -f manifest ]; then
        cp manifest placed.new
        mv -f placed.new placed
    fi
}

# forget_manifest FOLDER
forget_manifest() {
    cd "$1" 2>/dev/null || return 0
    start_ledger
    rm -f manifest
}

# print_manifest FOLDER. Prints nothing if the pristine files cannot be trusted.
print_manifest() {
    [ -d "$1" ] || return 0
    cd "$1" || exit
    start_ledger
    if has_lost_writes; then rm -f manifest unflushed.*; fi
    is_folder pristine && [ -f manifest ] || return 0
    if [ -d journal ]; then
        for piece in manifest journal/*; do
            if [ -f "$piece" ]; then cat "$piece"; fi
            echo
        done >manifest.new
        commit_manifest
    fi
    # A transfer that was cut off after its last file would otherwise never be flushed.
    for link in unflushed.*; do
        if [ -L "$link" ]; then flush .; fi
    done
    cat manifest
}

commit_manifest() {
    mv -f manifest.new manifest
    # A partly deleted journal would be misread, so it is removed in one step.
    discard journal.old
    mv journal journal.old
    discard journal.old
}

# begin_transfer FOLDER
begin_transfer() {
    make_private "$1"
    cd "$1" || exit
    discard journal manifest.next "unflushed.$$"
    # shellcheck disable=SC2154 # Set in flush.sh.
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

# link_file FROM TO LINE. A file that cannot be linked is sent later.
link_file() {
    if [ -f "$1" ] && [ ! -L "$1" ] && ln -f "$1" "$2" 2>/dev/null; then printf '\n%s' "$3" >>manifest; fi
}

# copy_pristine FROM. The manifest comes last, so files that cannot all be copied are sent later.
copy_pristine() {
    discard manifest pristine
    if cp -a "$1/pristine" pristine 2>/dev/null && cp "$1/manifest" manifest.new; then
        mv -f manifest.new manifest
    else
        discard manifest.new pristine
    fi
}

# The first two pieces say what goes and what is coming, which stays true.
forget_arrivals() {
    for piece in journal/*; do
        case $piece in journal/0 | journal/000000001) ;; *) rm -f "$piece" ;; esac
    done
}

# unpack [DECODER...]
unpack() {
    # GNU tar would read and write 10 KiB at a time. Others would refuse this as an argument.
    export TAR_OPTIONS=--blocking-factor=512
    if [ $# = 0 ]; then tar -xpf -; else "$@" | tar -xpf -; fi
}

# receive_tree [DECODER...]. The new manifest comes last, so a stream that was cut short cannot pass
# for a whole one.
receive_tree() {
    if ! complaint=$(unpack "$@" 2>&1) || [ ! -f manifest.next ]; then
        # GNU tar goes on after a file that it could not write, and the journal says that it came.
        case $complaint in *Cannot* | *"Wrote only"*) forget_arrivals ;; esac
        fail "${complaint:-the transfer was cut short}"
    fi
    mv -f manifest.next manifest.new
    commit_manifest
}
