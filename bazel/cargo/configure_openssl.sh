#!/usr/bin/env bash
# Stands in for perl when openssl-src runs Configure, which takes no options from outside.
# SSH and TLS use none of these parts, and OpenSSL is the longest step of a cold build.
exec perl "$@" no-apps no-docs no-makedepend no-dso no-ssl-trace \
    no-cmp no-cms no-ct no-dtls no-ech no-quic no-srp no-srtp no-ts \
    no-argon2 no-aria no-ec2m no-gost no-mdc2 no-siv no-slh-dsa no-sm2 no-sm3 no-sm4 no-whirlpool
