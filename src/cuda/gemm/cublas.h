// The part of cuBLAS that we call. It is loaded when it is first needed, and declared here so that
// the build needs neither it nor its headers. tests/cuda/cublas_test.cpp compares the two.
#pragma once

#include <cuda_runtime.h>

namespace wavetile::cuda {

struct Cublas {
  using Handle = void*;
  // NOLINTBEGIN(performance-enum-size): they are passed as cuBLAS's own.
  enum class Status : int { success = 0, allocation_failed = 3 };
  enum class Operation : int { none = 0, transpose = 1 };
  enum class Type : int { float32 = 0, float16 = 2, bfloat16 = 14 };
  /// It accumulates in float32, and never uses TF32.
  enum class Compute : int { float32 = 68 };
  enum class Algorithm : int { chosen_by_cublas = -1 };
  // NOLINTEND(performance-enum-size)

  Status (*create)(Handle* handle);
  Status (*set_stream)(Handle handle, cudaStream_t stream);
  /// c [m, n] = alpha a [m, k] b [k, n] + beta c, for matrices that are stored by columns.
  Status (*gemm)(Handle handle, Operation on_a, Operation on_b, int m, int n, int k,
                 const void* alpha, const void* a, Type a_type, int a_pitch, const void* b,
                 Type b_type, int b_pitch, const void* beta, void* c, Type c_type, int c_pitch,
                 Compute compute, Algorithm algorithm);
  const char* (*describe)(Status status);
};

/// Throws ArgumentError, which says how to get the library, if it cannot be loaded.
const Cublas& cublas();

}  // namespace wavetile::cuda
