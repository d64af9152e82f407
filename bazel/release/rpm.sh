#!/usr/bin/env bash
# Usage: rpm.sh FILE ROOT
set -euo pipefail
source bazel/release/common.sh

copy_root "$2" usr
cat >package.spec <<END
Name: $NAME
Version: $PACKAGE_VERSION
Release: 1
Summary: $DESCRIPTION
License: $LICENSE
AutoReqProv: no

%description
$DESCRIPTION.

%install
cp -R /proc/self/fd/200/usr %{buildroot}/

%files
%defattr(-,root,root)
/usr/bin/*
/usr/share/man/man1/*
/usr/share/bash-completion/completions/*
/usr/share/fish/vendor_completions.d/*
/usr/share/zsh/site-functions/*
%license /usr/share/doc/$NAME
END

# __spec_install_post would strip the binary, which must stay the same in every package.
HOME=$PWD rpmbuild -bb --quiet --target "$CPU-linux" package.spec \
    --define "_topdir $PWD/rpm" \
    --define "_tmppath $PWD/rpm" \
    --define "_dbpath $PWD/rpm/db" \
    --define "_binary_payload w9.gzdio" \
    --define "_build_id_links none" \
    --define "_buildhost reproducible" \
    --define "__spec_install_post %{nil}" \
    --define "build_mtime_policy clamp_to_source_date_epoch" \
    --define "use_source_date_epoch_as_buildtime 1"
mv rpm/RPMS/*/*.rpm "$1"
