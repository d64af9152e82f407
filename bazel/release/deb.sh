#!/usr/bin/env bash
# Usage: deb.sh FILE ROOT
set -euo pipefail
source bazel/release/common.sh

copy_root "$2" data/usr
# Debian has its own names for these.
mv data/usr/share/zsh/{site-functions,vendor-completions}
mv data/usr/share/doc/caulk/{LICENSE,copyright}

# Not du, whose answer depends on the file system.
kibibytes=$(find data -type f -printf '%s\n' | awk '{ sum += int(($1 + 1023) / 1024) } END { print sum }')

mkdir control
(cd data && find usr -type f | sort | xargs md5sum) >control/md5sums
cat >control/control <<END
Package: $NAME
Version: $PACKAGE_VERSION
Architecture: $ARCHITECTURE
Maintainer: The $NAME maintainers
Installed-Size: $kibibytes
Section: admin
Priority: optional
Description: $DESCRIPTION
END

echo 2.0 >debian-binary
archive --directory control . >control.tar.gz
archive --directory data . >data.tar.gz
x86_64-conda-linux-gnu-ar rcD "$1" debian-binary control.tar.gz data.tar.gz
