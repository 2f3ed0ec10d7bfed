# shellcheck shell=bash
# The old device libraries that compiling is tested with, and the comgr and hiprtc that it is compared with.
debian rocm-device-libs
input rocm-6.3.3 conda_prefix rocm-comgr=6.3.3 hip-runtime-amd=6.3.3
