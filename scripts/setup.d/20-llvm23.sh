# shellcheck shell=bash
# The reference for occupancy, and for the processors that LLVM 22 doesn't know.
input llvm-23 conda_prefix clang-23=23.1.3 libllvm23=23.1.3
