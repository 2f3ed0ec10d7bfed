// What a simple kernel needs of HIP, for a machine where HIP's own headers are not installed.
#pragma once
#pragma clang system_header

#include <limits.h>
#include <stddef.h>
#include <stdint.h>

#define __host__ __attribute__((host))
#define __device__ __attribute__((device))
#define __global__ __attribute__((global))
#define __shared__ __attribute__((shared))
#define __constant__ __attribute__((constant))
#define __forceinline__ inline __attribute__((always_inline))
#define __launch_bounds__(threads, ...) __attribute__((amdgpu_flat_work_group_size(1, threads)))

#define GPUOBJ_COORDINATES(name, x_value, y_value, z_value)                                        \
  struct __gpuobj_##name {                                                                         \
    __declspec(property(get = get_x)) unsigned x;                                                  \
    __declspec(property(get = get_y)) unsigned y;                                                  \
    __declspec(property(get = get_z)) unsigned z;                                                  \
    static __device__ __forceinline__ unsigned get_x() { return x_value; }                         \
    static __device__ __forceinline__ unsigned get_y() { return y_value; }                         \
    static __device__ __forceinline__ unsigned get_z() { return z_value; }                         \
  };                                                                                               \
  extern const __device__ __attribute__((weak)) __gpuobj_##name name;
#define GPUOBJ_BUILTIN(name, builtin) GPUOBJ_COORDINATES(name, builtin##x(), builtin##y(), builtin##z())
#define GPUOBJ_GROUPS(axis)                                                                        \
  (__builtin_amdgcn_grid_size_##axis() / __builtin_amdgcn_workgroup_size_##axis())

GPUOBJ_BUILTIN(threadIdx, __builtin_amdgcn_workitem_id_)
GPUOBJ_BUILTIN(blockIdx, __builtin_amdgcn_workgroup_id_)
GPUOBJ_BUILTIN(blockDim, __builtin_amdgcn_workgroup_size_)
GPUOBJ_COORDINATES(gridDim, GPUOBJ_GROUPS(x), GPUOBJ_GROUPS(y), GPUOBJ_GROUPS(z))

#undef GPUOBJ_GROUPS
#undef GPUOBJ_BUILTIN
#undef GPUOBJ_COORDINATES

static constexpr int warpSize = __AMDGCN_WAVEFRONT_SIZE;

static __device__ __forceinline__ void __syncthreads() {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
  __builtin_amdgcn_s_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}

#define GPUOBJ_ATOMIC_ADD(type)                                                                    \
  static __device__ __forceinline__ type atomicAdd(type *address, type value) {                    \
    return __hip_atomic_fetch_add(address, value, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT);     \
  }
GPUOBJ_ATOMIC_ADD(int)
GPUOBJ_ATOMIC_ADD(unsigned)
GPUOBJ_ATOMIC_ADD(unsigned long long)
GPUOBJ_ATOMIC_ADD(float)
GPUOBJ_ATOMIC_ADD(double)
#undef GPUOBJ_ATOMIC_ADD

extern "C" __device__ int printf(const char *, ...);

// clang's own math functions, in the form that needs no C++ library.
#define __HIPCC_RTC__
#include <__clang_hip_libdevice_declares.h>
#include <__clang_hip_math.h>
#undef __HIPCC_RTC__
