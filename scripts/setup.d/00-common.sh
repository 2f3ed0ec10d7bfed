# shellcheck shell=bash
# The reference for most answers, the linters, and the real libraries.
debian build-essential python3-pip python3-venv clang-22 lld-22 llvm-22 llvm-22-dev clang-tools-22 clang-15 lld-15
debian clang-tidy-22 shellcheck time
input librocrand1 unpack_deb librocrand1
input librocsparse0 unpack_deb librocsparse0
input jax-rocm10-plugin unpack_wheel jax-rocm10-plugin==0.12.0
input bitsandbytes unpack_wheel bitsandbytes==0.50.2
