#!/usr/bin/env bash
# Usage: packages.sh RPM_PINS
# Installs each package of the release, and runs the README's example with it.
set -euo pipefail
# shellcheck source=bazel/checks/common.sh
source bazel/checks/common.sh
rpm_tools=$(dirname "$(realpath "$1")")/bin

# shellcheck source=e2e/common.sh
(source e2e/common.sh && install_debian_packages qemu-user-static)

files=$TEST_TMPDIR/files
mkdir "$files"
cp -RL release/. examples bazel/checks/example.sh /usr/bin/qemu-aarch64-static "$files"

echo "The checksums match"
(cd "$files" && sha256sum --check SHA256SUMS)

echo "The .deb runs the example"
in_container "$files" 'dpkg --install ./*_amd64.deb; ./example.sh caulk'

echo "The .tar.gz runs the example"
in_container "$files" \
    'tar -xf ./*-amd64.tar.gz -C /usr/local --strip-components 1; ./example.sh caulk'

echo "The arm64 binary runs the example"
in_container "$files" \
    'dpkg --extract ./*_arm64.deb arm64; ./example.sh ./qemu-aarch64-static arm64/usr/bin/caulk'

cd "$files"
for names in amd64:x86_64 arm64:aarch64; do
    architecture=${names%:*}
    echo "The $architecture packages hold the same binary, with its manuals and licences"
    mkdir -p "$architecture"/{deb,rpm,tar/usr}
    dpkg-deb --extract ./*_"$architecture".deb "$architecture/deb"
    tar -xf ./*-"$architecture".tar.gz -C "$architecture/tar/usr" --strip-components 1
    "$rpm_tools/rpm" --checksig --nosignature --dbpath "$PWD/rpmdb" ./*."${names#*:}".rpm
    "$rpm_tools/rpm2archive" - <"$(echo ./*."${names#*:}".rpm)" | tar -xz -C "$architecture/rpm"

    for usr in "$architecture"/*/usr; do
        cmp "$usr/bin/caulk" "$architecture/tar/usr/bin/caulk"
        for file in man/man1/caulk.1.gz bash-completion/completions/caulk doc/caulk/THIRD-PARTY-LICENSES; do
            [[ -s $usr/share/$file ]] || die "$usr lacks share/$file"
        done
    done
done
