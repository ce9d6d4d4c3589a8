name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  ci:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    container:
      # .ci/run installs its peers by their Debian 12 names.
      image: golang:1.26-bookworm
      # The tests make namespaces and mount in them, and NFS-Ganesha opens files
      # by handle. Docker forbids all that by default, and turns off even the
      # loopback address of IPv6.
      options: --privileged --init --sysctl net.ipv6.conf.all.disable_ipv6=0
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - name: Let root use the runner's checkout
        run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - run: .ci/run
