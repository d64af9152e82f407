name: CI

on:
  pull_request:
  push:
    branches: [main]
    tags: ["v*"]

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
      - name: Let Bazel's sandbox make user namespaces
        run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - uses: actions/cache@v4
        with:
          path: ~/.cache/caulk-build/actions
          key: actions-${{ hashFiles('Cargo.lock', 'bazel/**') }}
          restore-keys: actions-
      - run: .ci/run

  # It restores no cache, so that a release comes from the tagged sources alone.
  release:
    if: github.ref_type == 'tag'
    needs: test
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
      - name: Let Bazel's sandbox make user namespaces
        run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - name: Build and check the packages
        run: tools/bazel test //bazel/checks:packages
      - name: Check that the tag names this version
        run: test "$(bazel-bin/cli/caulk --version)" = "caulk ${GITHUB_REF_NAME#v}"
      - name: Publish
        run: gh release create "$GITHUB_REF_NAME" --generate-notes bazel-bin/release/*
        env:
          GH_TOKEN: ${{ github.token }}
