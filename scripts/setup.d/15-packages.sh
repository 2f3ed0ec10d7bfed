# shellcheck shell=bash
# Wheels with CUDA, SYCL and embedded code, NVIDIA's reference tool, and the tools that make packages.
debian zip unzip xz-utils zstd bzip2

# wheels REQUIREMENT... FOLDER: the wheels as they are downloaded, each as NAME.whl.
wheels() {
  local folder=${*: -1} wheel
  python3 -m pip download --quiet --disable-pip-version-check --no-deps --only-binary :all: --python-version 3.12 \
    --platform=manylinux{2014,_2_24,_2_28,_2_35}_x86_64 --dest "$folder" "${@:1:$#-1}"
  for wheel in "$folder"/*.whl; do
    wheel=${wheel##*/}
    mv "$folder/$wheel" "$folder/${wheel%%-*}.whl"
  done
}

# nvidia FOLDER: three releases of nvJPEG and cuobjdump, with no folders between.
nvidia() {
  wheels nvidia-cuda-cuobjdump==13.5.76 nvidia-nvjpeg==13.3.2.43 nvidia-nvjpeg-cu12==12.4.0.76 \
    nvidia-nvjpeg-cu11==11.9.0.86 "$1"
  unzip -qj "$1/nvidia_cuda_cuobjdump.whl" '*/cuobjdump' -d "$1"
  unzip -qj "$1/nvidia_nvjpeg*.whl" '*/libnvjpeg.so.*' -d "$1"
  chmod +x "$1/cuobjdump"
  rm "$1"/*.whl
}

input wheels wheels bitsandbytes==0.50.2 mojolearn-amd==0.8.62 onemkl-sycl-dft==2026.2.0 dpctl==0.22.1
input nvidia nvidia
