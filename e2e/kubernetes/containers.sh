# shellcheck shell=bash
# Assembles container images from this machine's programs, as docker archives of one plain layer.

# add_programs ROOT PROGRAM…: puts them in /usr/local/bin, with the loader and their libraries.
add_programs() {
    local root=$1 file
    shift
    mkdir -p "$root"/{etc,tmp,usr/local/bin}
    cp -L "$@" "$root/usr/local/bin/"
    # ldd names no loader for a program that needs nothing else.
    for file in /lib64/ld-linux-x86-64.so.2 $(ldd "$@" 2>/dev/null | awk '$2 == "=>" { print $3 }' | sort -u); do
        install -D "$file" "$root$file"
    done
}

add_busybox() {
    local applet
    add_programs "$1" "$(command -v busybox)"
    mkdir -p "$1/bin"
    for applet in date httpd sed sh sleep timeout wget; do ln -s /usr/local/bin/busybox "$1/bin/$applet"; done
}

# pack ROOT NAME ENTRYPOINT: turns ROOT into ROOT.tar. ENTRYPOINT is a JSON list.
pack() {
    local root=$1 digest
    mkdir "$root.parts"
    tar --create --file "$root.parts/layer.tar" --directory "$root" \
        --sort=name --mtime=@0 --owner=0 --group=0 --numeric-owner .
    digest=$(openssl dgst -sha256 -r "$root.parts/layer.tar")
    cat >"$root.parts/config.json" <<JSON
{"architecture": "amd64", "os": "linux",
 "config": {"Env": ["PATH=/usr/local/sbin:/usr/local/bin:/bin"], "Entrypoint": $3},
 "rootfs": {"type": "layers", "diff_ids": ["sha256:${digest%% *}"]}}
JSON
    echo "[{\"Config\": \"config.json\", \"RepoTags\": [\"$2\"], \"Layers\": [\"layer.tar\"]}]" \
        >"$root.parts/manifest.json"
    tar --create --file "$root.tar" --directory "$root.parts" manifest.json config.json layer.tar
    rm -r "$root" "$root.parts"
    echo "docker-archive:${root##*/}.tar@$2" >>"${root%/*}/tar.txt"
}
