# shellcheck shell=sh
# The key that Secrets are encrypted with in etcd. It lies among the cluster's other keys, and so
# goes to new masters and into backups.

# write_encryption_file reading|writing NAME SECRET. The first provider writes, and both read.
write_encryption_file() {
    first="secretbox: {keys: [{name: $2, secret: \"$3\"}]}" second='identity: {}'
    [ "$1" = writing ] || second=$first first='identity: {}'
    put 600 "$CAULK_PKI/caulk-encryption.yaml" <<END
apiVersion: apiserver.config.k8s.io/v1
kind: EncryptionConfiguration
resources:
  - resources: [secrets]
    providers:
      - $first
      - $second
END
}

# create_encryption_key reading|writing. A site may have put a backup's key there.
create_encryption_key() {
    [ ! -f "$CAULK_PKI/caulk-encryption.yaml" ] || return 0
    # etcd has the name beside each Secret, which tells whose key a snapshot needs.
    write_encryption_file "$1" "caulk-$(head -c 8 /dev/urandom | sha256sum | cut -c -12)" \
        "$(head -c 32 /dev/urandom | base64)"
}

# Prints the secret and the name, a line each.
print_encryption_key() {
    sed -n 's/.*secretbox: {keys: \[{name: \(.*\), secret: "\(.*\)"}\]}$/\2 \1/p' \
        "$CAULK_PKI/caulk-encryption.yaml" | tr ' ' '\n'
}

# set_encryption_key reading|writing KEY. KEY is as print_encryption_key prints it.
set_encryption_key() {
    # shellcheck disable=SC2086 # Neither of its lines has a space.
    set -- "$1" $2
    [ $# = 3 ] || fail "$CAULK_PKI/caulk-encryption.yaml is not as caulk writes it; move it away"
    write_encryption_file "$1" "$3" "$2"
}

install_encryption_key() {
    set_encryption_key reading "$CAULK_GRANT"
}

begin_encrypting() {
    set_encryption_key writing "$(print_encryption_key)"
}

# An empty patch changes no field, and makes the API server store what it has read unencrypted.
patch_all_secrets() {
    names=$(kube get secrets --all-namespaces --output name) || return
    [ -z "$names" ] || kube get secrets --all-namespaces --output json |
        kube patch --filename - --type merge --patch '{}' >/dev/null
}

# A Secret may be deleted meanwhile, which fails the try.
rewrite_secrets() {
    wait_for 300 "every Secret to be rewritten" patch_all_secrets
}

compact_etcd() {
    status=$(etcdctl endpoint status --write-out fields) || return
    revision=$(printf '%s\n' "$status" | sed -n 's/^"Revision" : //p')
    etcdctl --command-timeout 300s compact --physical "$revision"
}

# A snapshot is a copy of the database's file, with its old revisions and its free pages.
defragment_etcd() {
    wait_for 300 "etcd to drop its old revisions" compact_etcd
    quietly etcdctl --command-timeout 300s defrag
    await_own_api
}
