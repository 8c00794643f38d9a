// Reductions and prefix sums over a warp or a block, all of whose threads must call them. Each adds
// in a fixed order.
#pragma once

#include "cuda/elements.cuh"

namespace wavetile::cuda {

__device__ __forceinline__ int lane_in_warp() { return thread_in_block() % warp_lanes; }

/// Sums each group of `lanes` neighbouring lanes. `lanes` is a power of two.
template <class Value>
__device__ __forceinline__ Value warp_reduce_sum(Value value, int lanes = warp_lanes) {
  for (int distance = 1; distance < lanes; distance *= 2) {
    value += __shfl_xor_sync(full_warp_mask, value, distance);
  }
  return value;
}

__device__ __forceinline__ float warp_reduce_max(float value, int lanes = warp_lanes) {
  for (int distance = 1; distance < lanes; distance *= 2) {
    value = fmaxf(value, __shfl_xor_sync(full_warp_mask, value, distance));
  }
  return value;
}

/// The sum over this lane and those below it.
__device__ __forceinline__ Index warp_inclusive_scan(Index value) {
  for (int distance = 1; distance < warp_lanes; distance *= 2) {
    const Index below = __shfl_up_sync(full_warp_mask, value, static_cast<unsigned>(distance));
    if (lane_in_warp() >= distance) value += below;
  }
  return value;
}

/// Gives lane i of every warp the `value` of warp i's last lane, or 0 if there is no such warp.
template <class Value>
__device__ __forceinline__ Value from_each_warp(Value value) {
  __shared__ Value of_warp[warp_lanes];
  __syncthreads();  // The previous call's values have been read.
  if (lane_in_warp() == warp_lanes - 1) of_warp[thread_in_block() / warp_lanes] = value;
  __syncthreads();
  return lane_in_warp() < static_cast<int>(blockDim.x) / warp_lanes ? of_warp[lane_in_warp()] : 0;
}

__device__ __forceinline__ double block_reduce_sum(double value) {
  return warp_reduce_sum(from_each_warp(warp_reduce_sum(value)));
}

/// No value is negative or NaN.
__device__ __forceinline__ float block_reduce_max(float value) {
  return warp_reduce_max(from_each_warp(warp_reduce_max(value)));
}

struct PrefixSum {
  Index before;  ///< The sum over the threads below this one.
  Index total;
};

__device__ __forceinline__ PrefixSum block_exclusive_scan(Index value) {
  const Index in_warp = warp_inclusive_scan(value);
  const Index of_warp = from_each_warp(in_warp);
  const Index to_warp = warp_inclusive_scan(of_warp);
  return {__shfl_sync(full_warp_mask, to_warp - of_warp, thread_in_block() / warp_lanes) + in_warp -
              value,
          __shfl_sync(full_warp_mask, to_warp, warp_lanes - 1)};
}

}  // namespace wavetile::cuda
