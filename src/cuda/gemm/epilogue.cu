#include "cuda/device.h"
#include "cuda/gemm/epilogue.h"
#include "cuda/math.cuh"

namespace wavetile::cuda {
namespace {

// A thread loads them all before it uses any, as in the element-wise kernel.
constexpr int elements_per_thread = 8;

/// Calls `apply` with a function from a float to its ValueAndSlope. It is the float32 function for
/// every type, since a 16-bit result is the float32 one, rounded.
template <class Apply>
__device__ __forceinline__ void with_activation(const MatmulOptions& options, const Apply& apply) {
  if (options.activation == Activation::abs) {
    apply([](float x) { return ValueAndSlope{fabsf(x), x > 0 ? 1.0F : (x < 0 ? -1.0F : 0.0F)}; });
  } else if (options.activation == Activation::sinh) {
    // NVIDIA gives each at most 3 ulp over the whole range.
    apply([](float x) { return ValueAndSlope{sinhf(x), coshf(x)}; });
  } else {
    Activations<float>::choose(options.activation, options.alpha, apply);
  }
}

struct Position {
  int row;
  int column;
};

struct Strides {
  __device__ Index offset_of(Position at) const { return at.row * row + at.column * column; }

  Index row;
  Index column;
};

struct EpilogueJob {
  int rows;
  int columns;
  Position step;  ///< From one of a thread's elements to its next, which saves a division.
  const float* accumulators;
  Strides accumulator_strides;
  const void* bias;
  DType bias_dtype;
  Index bias_stride;
  Strides result_strides;
  MatmulOptions options;
};

template <class Element>
__global__ void __launch_bounds__(block_threads)
    apply_epilogue(const __grid_constant__ EpilogueJob job, Element* result, Element* slopes) {
  const int first =
      static_cast<int>(blockIdx.x) * block_threads * elements_per_thread + thread_in_block();
  const Position start{first / job.columns, first % job.columns};
  const auto for_own_elements = [&](const auto& visit) {
    Position at = start;
#pragma unroll
    for (int i = 0; i < elements_per_thread; ++i) {
      if (at.row < job.rows) visit(i, at);
      at = {at.row + job.step.row, at.column + job.step.column};
      if (at.column >= job.columns) at = {at.row + 1, at.column - job.columns};
    }
  };

  float own[elements_per_thread] = {};
  if (job.accumulators != nullptr) {
    for_own_elements([&](int i, Position at) {
      own[i] = job.accumulators[job.accumulator_strides.offset_of(at)];
    });
  }
  if (job.bias != nullptr) {
    with_float_type(job.bias_dtype, [&](auto element) {
      const auto* bias = static_cast<const decltype(element)*>(job.bias);
      for_own_elements(
          [&](int i, Position at) { own[i] += widen(bias[at.column * job.bias_stride]); });
    });
  }
  with_activation(job.options, [&](auto function) {
    for_own_elements([&](int i, Position at) {
      const Index offset = job.result_strides.offset_of(at);
      const ValueAndSlope activated = function(own[i]);
      result[offset] = narrow<Element>(activated.value);
      if (slopes != nullptr) slopes[offset] = narrow<Element>(activated.slope);
    });
  });
}

Strides strides_of(const ConstTensorView& matrix) { return {matrix.stride(0), matrix.stride(1)}; }

}  // namespace

void launch_epilogue(const Epilogue& epilogue, cudaStream_t stream) {
  const auto& [accumulators, bias, result, slopes, options] = epilogue;
  const int columns = static_cast<int>(result.size(1));
  const EpilogueJob job{static_cast<int>(result.size(0)),
                        columns,
                        {block_threads / columns, block_threads % columns},
                        accumulators ? static_cast<const float*>(accumulators->data()) : nullptr,
                        accumulators ? strides_of(*accumulators) : Strides{},
                        bias ? bias->data() : nullptr,
                        bias ? bias->dtype() : DType::float32,
                        bias ? bias->stride(0) : 0,
                        strides_of(result),
                        options};
  const Grid grid = thread_for_each(ceil_div(result.element_count(), elements_per_thread));
  with_float_type(result.dtype(), [&](auto element) {
    using Element = decltype(element);
    launch(apply_epilogue<Element>, grid, stream, job,
           static_cast<Element*>(epilogue.result.data()), static_cast<Element*>(epilogue.slopes));
  });
}

}  // namespace wavetile::cuda
