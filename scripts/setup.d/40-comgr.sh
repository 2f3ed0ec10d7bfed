# shellcheck shell=bash
# The clients of libamd_comgr, and the tools that its tests build and watch C programs with.
debian libamd-comgr-dev libamdhip64-5 cmake pkg-config valgrind
input tinygrad unpack_wheel tinygrad==0.14.0
