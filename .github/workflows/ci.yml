name: CI

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  linux:
    runs-on: ubuntu-latest
    container: debian:12
    timeout-minutes: 60
    steps:
      # Without git the checkout is only an archive, and the linters list their files with git.
      - run: apt-get update && apt-get install -y --no-install-recommends ca-certificates git
      - uses: actions/checkout@v4
      - run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      # It installs the runtime that takes SPIR-V, and AMD's headers.
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - run: .ci/run
        env:
          KILN_REQUIRED_RUNTIME: intel

  macos:
    # These have Apple silicon, behind a virtual GPU.
    strategy:
      fail-fast: false
      matrix:
        runner: [macos-15, macos-26]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
      - run: brew update --quiet
      - run: .ci/macos
      - name: Keep the test log, and any source that Apple's compiler refused
        if: failure()
        uses: actions/upload-artifact@v4
        with:
          name: report-${{ matrix.runner }}
          path: build/report
