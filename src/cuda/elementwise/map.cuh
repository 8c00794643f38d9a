// The element-wise kernel: out = function(first, second).
#pragma once

#include "cuda/device.h"
#include "cuda/elements.cuh"

namespace wavetile::cuda {

// A thread loads all its items before it uses any. Its 64 bytes of each input cover an H100's
// memory latency even when a multiprocessor is half full.
inline constexpr int map_items_per_thread = 4;

struct ItemOffsets {
  Index of[MapPlan::operands];
};

__device__ __forceinline__ ItemOffsets offsets_of(const MapPlan& plan, Index item) {
  ItemOffsets offsets{{plan.origin[0], plan.origin[1], plan.origin[2]}};
  const auto advance = [&](const MapPlan::Axis& axis, Index steps) {
#pragma unroll
    for (int i = 0; i < MapPlan::operands; ++i) offsets.of[i] += steps * axis.strides[i];
  };
#pragma unroll 1
  for (int axis = 0; axis < plan.rank - 1; ++axis) {
    const Index outer = item / plan.axes[axis].items;
    advance(plan.axes[axis], item - outer * plan.axes[axis].items);
    item = outer;
  }
  advance(plan.axes[plan.rank - 1], item);
  return offsets;
}

/// An item has `Size` elements. A function that ignores its second input never loads it.
template <int Size, class Element, class Function>
__global__ void __launch_bounds__(block_threads)
    map_items(const __grid_constant__ MapPlan plan, Element* out, const Element* first,
              const Element* second, Function function) {
  const Index start = Index{blockIdx.x} * block_threads * map_items_per_thread + thread_in_block();
  Index out_offsets[map_items_per_thread] = {};
  RawPack<Element, Size> firsts[map_items_per_thread] = {};
  RawPack<Element, Size> seconds[map_items_per_thread] = {};
#pragma unroll
  for (Index i = 0; i < map_items_per_thread; ++i) {
    if (start + i * block_threads >= plan.items) continue;
    const ItemOffsets offsets = offsets_of(plan, start + i * block_threads);
    out_offsets[i] = offsets.of[0];
    firsts[i] = load<Size>(first + offsets.of[1]);
    seconds[i] = load<Size>(second + offsets.of[2]);
  }
#pragma unroll
  for (Index i = 0; i < map_items_per_thread; ++i) {
    if (start + i * block_threads >= plan.items) continue;
    Pack<Element, Size> results;
#pragma unroll
    for (int j = 0; j < Size; ++j) {
      results.values[j] = function(firsts[i][j], seconds[i][j]);
    }
    store(out + out_offsets[i], results);
  }
  if (start < plan.head + plan.tail) {
    const Index edge = start - plan.head + (start < plan.head ? 0 : plan.items * Size);
    out[plan.origin[0] + edge] =
        function(first[plan.origin[1] + edge], second[plan.origin[2] + edge]);
  }
}

/// The views have one shape, and are on the current GPU.
template <class Element, class Function>
void launch_map(const TensorView& out, const ConstTensorView& first, const ConstTensorView& second,
                Function function, cudaStream_t stream) {
  if (out.element_count() == 0) return;
  const MapPlan plan = plan_map({out, first, second});
  launch(plan.in_packs ? map_items<pack_size<Element>, Element, Function>
                       : map_items<1, Element, Function>,
         {ceil_div(plan.items, Index{block_threads} * map_items_per_thread), block_threads}, stream,
         plan, static_cast<Element*>(out.data()), static_cast<const Element*>(first.data()),
         static_cast<const Element*>(second.data()), function);
}

}  // namespace wavetile::cuda
