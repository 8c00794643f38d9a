// Brings a product's matrices into a form that its kernel takes, and picks that kernel.
#include <algorithm>
#include <cstdlib>

#include "core/message.h"
#include "core/overlap.h"
#include "cuda/backend.h"
#include "cuda/call.h"
#include "cuda/elementwise/map.cuh"
#include "cuda/gemm/product.h"
#include "cuda/resize.h"

namespace wavetile::cuda {
namespace {

// CUTLASS counts in int, and a tile past the end.
constexpr Index max_tensor_core_k = Index{1} << 30;
// The only compute capability with wgmma.
constexpr int hopper_capability = 90;
// False in a build for other GPUs only.
constexpr bool has_hopper_kernels = WAVETILE_HAS_SM90 != 0;

struct Copy {
  template <class Element>
  __device__ Element operator()(Element value, Element /*unused*/) const {
    return value;
  }
};

struct Zero {
  template <class Element>
  __device__ Element operator()(Element /*unused*/, Element /*unused*/) const {
    return 0;
  }
};

/// Launches a function that only moves bits, so that both 16-bit types share one kernel.
template <class Function>
void map_bits(const ConstTensorView& source, const TensorView& destination, cudaStream_t stream) {
  if (source.dtype() == DType::float32) {
    launch_map<float>(destination, source, source, Function(), stream);
  } else {
    launch_map<std::uint16_t>(destination, source, source, Function(), stream);
  }
}

/// Zeroes the scratch's padding: the end of each stored line, and any further lines up to
/// `elements`.
void zero_padding(const TensorView& scratch, const MatrixPlan& plan, Index elements,
                  cudaStream_t stream) {
  const bool by_rows = plan.column_stride == 1;
  const Index length = scratch.size(by_rows ? -1 : 0);
  const Index pitch = by_rows ? plan.row_stride : plan.column_stride;
  const Index lines = scratch.element_count() / length;
  const auto zero = [&](Index start, Index count, Index width) {
    const TensorView part(offset_by(scratch.data(), start * size_of(scratch.dtype())),
                          scratch.dtype(), {count, width}, {pitch, 1});
    map_bits<Zero>(part, part, stream);
  };
  zero(length, lines, pitch - length);
  zero(lines * pitch, elements / pitch - lines, pitch);
}

/// Scratch of `elements`, seen with the shape of `model` and the strides of `plan`.
TensorView scratch_like(const ConstTensorView& model, const MatrixPlan& plan, Index elements,
                        Workspace& workspace) {
  Dims strides = model.strides();
  strides[model.rank() - 1] = plan.column_stride;
  Index stride = plan.row_stride;
  for (int axis = model.rank() - 2; axis >= 0; --axis) {
    strides[axis] = stride;
    stride *= model.size(axis);
  }
  return {workspace.allocate<std::byte>(saturating_product(elements, size_of(model.dtype()))),
          model.dtype(), model.shape(), strides};
}

/// `elements` counts the padding too.
Matrix<const void> prepare(const ConstTensorView& input, const MatrixPlan& plan, Index elements,
                           Workspace& workspace) {
  if (!plan.is_copy) return {input.data(), plan.row_stride, plan.column_stride};
  const TensorView scratch = scratch_like(input, plan, elements, workspace);
  if (elements > input.element_count()) zero_padding(scratch, plan, elements, workspace.stream());
  map_bits<Copy>(input, scratch, workspace.stream());
  return {scratch.data(), plan.row_stride, plan.column_stride};
}

/// Returns the bias as `n` aligned floats, converting it if need be.
const float* prepare_bias(const ConstTensorView& bias, Index n, Workspace& workspace) {
  const bool fits = bias.size(0) == n && bias.stride(0) == 1 && misalignment(bias.data()) == 0;
  if (fits && bias.dtype() == DType::float32) return static_cast<const float*>(bias.data());
  const TensorView floats = workspace.tensor(DType::float32, {n});
  copy_resized(bias, floats, workspace.stream());
  return static_cast<const float*>(floats.data());
}

/// The part of `whole` whose result starts at a row and a column.
Product piece_of(const Product& whole, Index row, Index column, DType dtype, DType result_dtype) {
  Product piece = whole;
  piece.m = std::min(whole.m - row, max_product_side);
  piece.n = std::min(whole.n - column, max_product_side);
  if (whole.k > 0) {
    piece.a.data = offset_by(whole.a.data, row * whole.a.row_stride * size_of(dtype));
    piece.b.data = offset_by(whole.b.data, column * whole.b.column_stride * size_of(dtype));
  }
  if (whole.bias != nullptr) piece.bias += column;
  piece.c.data =
      offset_by(whole.c.data, (row * whole.c.row_stride + column * whole.c.column_stride) *
                                  size_of(result_dtype));
  return piece;
}

/// WAVETILE_MAX_SM=80 gives Hopper the kernels of the other GPUs, so that one machine can test
/// both.
bool uses_hopper_kernels(const Call& call) {
  const char* variable = std::getenv("WAVETILE_MAX_SM");
  const std::string_view cap = variable != nullptr && *variable != '\0' ? variable : "90";
  if (cap != "80" && cap != "90") {
    throw ArgumentError(message("WAVETILE_MAX_SM is '", cap, "'; it must be unset, 80 or 90"));
  }
  return call.capability() == hopper_capability && cap == "90";
}

template <class Element, class Result, TileSize Size>
void launch_tiles(const Product& product, const Call& call) {
  const bool is_for_hopper = uses_hopper_kernels(call);
  // CUTLASS takes the thread's last error for its launch's, though other code may have left it.
  cudaGetLastError();
  if constexpr (has_hopper_kernels) {
    if (is_for_hopper)
      return launch_sm90_product<Element, Result, Size>(product, call.device(), call.stream());
  }
  launch_sm80_product<Element, Result, Size>(product, call.stream());
}

template <class Element, class Result>
void launch_on_tensor_cores(const Product& product, const Call& call) {
  if (plan_tile_size(product.m, product.n) == TileSize::small) {
    launch_tiles<Element, Result, TileSize::small>(product, call);
  } else {
    launch_tiles<Element, Result, TileSize::large>(product, call);
  }
}

template <class Element>
void launch_for_result(const Product& product, DType dtype, const Call& call) {
  dtype == DType::float32 ? launch_on_tensor_cores<Element, float>(product, call)
                          : launch_on_tensor_cores<Element, Element>(product, call);
}

void multiply(const ConstTensorView& a, const ConstTensorView& b,
              const std::optional<ConstTensorView>& bias, const TensorView& c,
              const MatmulOptions& options, Call& call) {
  const MatmulPlan plan = plan_matmul(a, b, c);
  Workspace& workspace = call.workspace();
  const TensorView result =
      plan.c.is_copy ? scratch_like(c, plan.c, plan.m * plan.n, workspace) : c;
  const Product whole{plan.m,
                      plan.n,
                      plan.k,
                      prepare(a, plan.a, plan.m * plan.k, workspace),
                      prepare(b, plan.b, plan.k * plan.n, workspace),
                      bias ? prepare_bias(*bias, plan.n, workspace) : nullptr,
                      {result.data(), plan.c.row_stride, plan.c.column_stride},
                      options};
  for (Index row = 0; row < plan.m; row += max_product_side) {
    for (Index column = 0; column < plan.n; column += max_product_side) {
      const Product piece = piece_of(whole, row, column, a.dtype(), c.dtype());
      if (!plan.uses_tensor_cores) {
        launch_float32_product(piece, plan_float32_product(plan.m, plan.n, plan.k), workspace);
      } else if (a.dtype() == DType::float16) {
        launch_for_result<__half>(piece, c.dtype(), call);
      } else {
        launch_for_result<__nv_bfloat16>(piece, c.dtype(), call);
      }
    }
  }
  if (plan.c.is_copy) map_bits<Copy>(result, c, call.stream());
}

void run(const ConstTensorView& a, const ConstTensorView& b,
         const std::optional<ConstTensorView>& bias, const TensorView& c,
         const std::optional<TensorView>& slopes, const MatmulOptions& options,
         const Context& context) {
  if (a.dtype() != DType::float32 && b.size(0) > max_tensor_core_k) {
    throw ArgumentError(message("matmul: K is ", b.size(0), "; for ", a.dtype(),
                                " on backend cuda it must be at most ", max_tensor_core_k));
  }
  Call call("matmul", c.device(), context);
  if (c.element_count() == 0) return;
  const TensorView result = call.output(c);
  const auto multiply_into = [&](const TensorView& accumulators, const MatmulOptions& applied) {
    multiply(call.input(a), call.input(b), bias ? std::optional(call.input(*bias)) : std::nullopt,
             accumulators, applied, call);
  };
  // With K = 0 the tensor cores' kernels do not run, and only they write 16 bits.
  if (slopes || (c.dtype() != DType::float32 && b.size(0) == 0)) {
    Workspace& workspace = call.workspace();
    const TensorView accumulators = workspace.tensor(DType::float32, c.shape());
    const TensorView dense =
        is_contiguous(result) ? result : workspace.tensor(c.dtype(), c.shape());
    multiply_into(accumulators, {});
    launch_activation(static_cast<const float*>(accumulators.data()), dense,
                      slopes ? call.output(*slopes).data() : nullptr, options, call.stream());
    if (dense.data() != result.data()) map_bits<Copy>(dense, result, call.stream());
  } else {
    multiply_into(result, options);
  }
  call.finish();
}

}  // namespace

void matmul(const ConstTensorView& a, const ConstTensorView& b,
            const std::optional<ConstTensorView>& bias, const TensorView& c,
            const MatmulOptions& options, const Context& context) {
  run(a, b, bias, c, std::nullopt, options, context);
}

void matmul_with_slopes(const ConstTensorView& a, const ConstTensorView& b,
                        const std::optional<ConstTensorView>& bias, const TensorView& c,
                        const TensorView& slopes, const MatmulOptions& options,
                        const Context& context) {
  run(a, b, bias, c, slopes, options, context);
}

}  // namespace wavetile::cuda
