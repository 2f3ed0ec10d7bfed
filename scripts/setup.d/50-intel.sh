# shellcheck shell=bash
# Intel's compiler (ocloc), which makes the samples, with its decoder (GenX_IR) and disassembler (iga64).
debian intel-opencl-icd libigc-tools
