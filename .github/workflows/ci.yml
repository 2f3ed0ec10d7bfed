name: CI

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

# Both jobs run in Debian 12, which scripts/setup is written for.
jobs:
  check:
    runs-on: ubuntu-24.04
    container: rust:1.95.0-bookworm
    timeout-minutes: 60
    steps:
      # The tests compare with the last release, which is in the history.
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
          persist-credentials: false
      - run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - run: rustup component add clippy rustfmt
      - run: .ci/run

  package:
    runs-on: ubuntu-24.04
    container: rust:1.95.0-bookworm
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - run: apt-get update && apt-get install -y --no-install-recommends python3-pip python3-venv
      - name: Build the tarball
        run: cargo xtask dist
      - name: Build the wheel
        run: python3 -m pip wheel --no-deps --wheel-dir target/wheel .
        env:
          # This is Debian 12's glibc, which the command in the wheel is linked with too.
          MATURIN_PEP517_ARGS: --locked --compatibility manylinux_2_36
      - name: Try the wheel
        run: |
          python3 -m venv target/try
          target/try/bin/pip install --no-index target/wheel/*.whl
          target/try/bin/gpuobj check samples/saxpy.hipfb --gpu gfx90a
          target/try/bin/python -c 'import gpuobj; print(gpuobj.open("samples/saxpy.hipfb").kernels())'
      - uses: actions/upload-artifact@v4
        with:
          name: tarball
          path: target/gpuobj-*.tar.gz
          if-no-files-found: error
      - uses: actions/upload-artifact@v4
        with:
          name: wheel
          path: target/wheel/*.whl
          if-no-files-found: error
