// The source of saxpy.hipfb. It needs no ROCm. To rebuild it, run this in the root of the checkout:
//
//   clang-22 -x hip -nogpuinc -nogpulib -O2 -g -fdebug-compilation-dir=. -fuse-cuid=none \
//     --offload-arch=gfx90a --offload-arch=gfx942 --offload-arch=gfx1100 \
//     --no-offload-new-driver --cuda-device-only -c samples/saxpy.hip -o samples/saxpy.hipfb

#define __global__ __attribute__((global))
#define __device__ __attribute__((device))
#define __shared__ __attribute__((shared))
#define __launch_bounds__(size) __attribute__((amdgpu_flat_work_group_size(1, size)))

struct dim3 {
  unsigned x, y, z;
};
extern "C" int hipLaunchKernel(const void *, dim3, dim3, void **, __SIZE_TYPE__, void *);

constexpr unsigned BLOCK = 256;

__device__ inline unsigned global_id() {
  return __builtin_amdgcn_workgroup_id_x() * BLOCK + __builtin_amdgcn_workitem_id_x();
}

__device__ inline void barrier() {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
  __builtin_amdgcn_s_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}

extern "C" __global__ __launch_bounds__(BLOCK) void saxpy(float a, const float *x, float *y, unsigned n) {
  unsigned i = global_id();
  if (i < n)
    y[i] = a * x[i] + y[i];
}

// Sums each workgroup's share of `in`.
template <typename T>
__global__ __launch_bounds__(BLOCK) void reduce(const T *in, T *out, unsigned n, unsigned stride) {
  __shared__ T partial[BLOCK];
  unsigned lane = __builtin_amdgcn_workitem_id_x();
  T sum = 0;
  for (unsigned i = global_id(); i < n; i += stride)
    sum += in[i];
  partial[lane] = sum;
#pragma nounroll
  for (unsigned half = BLOCK / 2; half > 0; half /= 2) {
    barrier();
    if (lane < half)
      partial[lane] += partial[lane + half];
  }
  if (lane == 0)
    out[__builtin_amdgcn_workgroup_id_x()] = partial[0];
}

template __global__ void reduce<float>(const float *, float *, unsigned, unsigned);
template __global__ void reduce<double>(const double *, double *, unsigned, unsigned);

// Its tile takes so much LDS that few waves fit.
__global__ __launch_bounds__(BLOCK) void transpose(const float *in, float *out) {
  constexpr unsigned SIDE = 64;
  __shared__ float tile[SIDE][SIDE + 1];
  unsigned base = __builtin_amdgcn_workgroup_id_x() * SIDE * SIDE;
#pragma nounroll
  for (unsigned i = __builtin_amdgcn_workitem_id_x(); i < SIDE * SIDE; i += BLOCK)
    tile[i / SIDE][i % SIDE] = in[base + i];
  barrier();
#pragma nounroll
  for (unsigned i = __builtin_amdgcn_workitem_id_x(); i < SIDE * SIDE; i += BLOCK)
    out[base + i] = tile[i % SIDE][i / SIDE];
}
