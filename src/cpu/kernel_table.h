// The boundary between code built for any processor and the kernels built for one instruction set.
// Each family's jobs.h declares its part. Kernels own no memory and no threads. Unless noted, sizes
// and strides count elements, and pointers need only their element's alignment.
#pragma once

#include "cpu/elementwise/jobs.h"
#include "cpu/gemm/jobs.h"
#include "cpu/joiner/jobs.h"
#include "cpu/transducer/jobs.h"

namespace wavetile::cpu {

struct Kernels {
  const char* instruction_set;
  void (*stream_fence)();

  ElementwiseKernels elementwise;
  GemmKernels gemm;
  TransducerKernels transducer;
  JoinerKernels joiner;

  // Kernels that only move memory, for measuring the machine's bandwidth. Both take float32.
  MapKernel probe_map;
  float (*probe_read)(const float* values, Index count);
};

}  // namespace wavetile::cpu
