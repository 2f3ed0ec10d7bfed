# shellcheck shell=bash
# What .ci/run checks the Rust interface with. The tests don't need it, and it takes minutes to build.

# cargo_tool CRATE@VERSION FOLDER: builds without optimizing, which saves far more time than it costs.
cargo_tool() {
  CARGO_PROFILE_DEV_DEBUG=false CARGO_INCREMENTAL=0 cargo install --quiet --locked --debug --root "$2" "$1"
}

input cargo-semver-checks cargo_tool cargo-semver-checks@0.51.0
