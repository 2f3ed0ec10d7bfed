# shellcheck shell=bash
# The device libraries that the install tree carries. `cargo xtask dist` runs this file alone.
input device-libs-6.4.3 conda_prefix --no-deps \
  'rocm-device-libs[version="==6.4.3",sha256=40ffc06c3bd954d703d98287ef7c9d412684b5cbf6466d012accbed6d9cff1af]'
