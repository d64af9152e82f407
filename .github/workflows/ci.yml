name: CI

on:
  pull_request:
  push:
    branches: [main]
    tags: ["v*"]
  schedule:
    - cron: "17 3 * * *"
  workflow_dispatch:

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

  # The whole life cycle of a cluster takes too long for every change.
  kubernetes:
    if: github.ref_type == 'tag' || github.event_name == 'schedule' || github.event_name == 'workflow_dispatch'
    runs-on: ubuntu-24.04
    timeout-minutes: 240
    steps:
      - uses: actions/checkout@v4
        with:
          # The previous release is built from the history.
          fetch-depth: 0
      - uses: mamba-org/setup-micromamba@v2
      - name: Let Bazel's sandbox make user namespaces
        run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - uses: actions/cache/restore@v4
        with:
          path: ~/.cache/caulk-build/actions
          key: actions-${{ hashFiles('Cargo.lock', 'bazel/**') }}
          restore-keys: actions-
      - name: Build the previous release
        run: |
          binary=$(e2e/previous-release)
          echo "CAULK_PREVIOUS_BIN=$binary" >>"$GITHUB_ENV"
      # Here the setup does not count against the suite's time limit.
      - run: e2e/setup --kubernetes=1.31.4 --kubernetes=1.32.3 --kubernetes=1.33.4 --kubernetes=1.34.3 --debian13
      - run: tools/bazel test //e2e:kubernetes //e2e:apps.vagrant-docker --nocache_test_results --test_timeout=10800

  # It restores no cache, so that a release comes from the tagged sources alone.
  release:
    if: github.ref_type == 'tag'
    needs: [test, kubernetes]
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
