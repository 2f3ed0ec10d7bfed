# shellcheck shell=bash
# The device libraries that compiling is tested with, and the comgr and hiprtc that it is compared with.

# conda_prefix PACKAGE... FOLDER: installs packages from conda-forge. Some hold their own path, so they
# are told the name that `input` gives the folder in the end.
conda_prefix() {
  local folder=${*: -1}
  if ! command -v micromamba >/dev/null; then
    echo "scripts/setup needs micromamba on PATH, to install ${*:1:$#-1} from conda-forge" >&2
    return 1
  fi
  rmdir "$folder"
  micromamba create --quiet --yes --override-channels --channel conda-forge \
    --prefix "$folder" --relocate-prefix "${folder%.part}" "${@:1:$#-1}" >/dev/null
}

debian rocm-device-libs
input rocm-6.3.3 conda_prefix rocm-comgr=6.3.3 hip-runtime-amd=6.3.3
input device-libs-6.4.3 conda_prefix --no-deps rocm-device-libs=6.4.3
