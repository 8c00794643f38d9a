// matmul is the vendor's product, and then our epilogue, on a piece of the result at a time.
#include <algorithm>
#include <limits>

#include "cuda/backend.h"
#include "cuda/elementwise/map.cuh"
#include "cuda/gemm/epilogue.h"
#include "cuda/gemm/gemm.h"

namespace wavetile::cuda {
namespace {

struct Copy {
  template <class Element>
  __device__ Element operator()(Element value, Element /*unused*/) const {
    return value;
  }
};

/// It only moves bits, so both 16-bit types share one kernel.
void copy(const ConstTensorView& source, const TensorView& destination, cudaStream_t stream) {
  if (source.dtype() == DType::float32) {
    launch_map<float>(destination, source, source, Copy(), stream);
  } else {
    launch_map<std::uint16_t>(destination, source, source, Copy(), stream);
  }
}

/// Scratch for a copy of `model`, with its shape and the strides of `plan`.
TensorView scratch_like(const ConstTensorView& model, const MatrixPlan& plan,
                        Workspace& workspace) {
  Dims strides = model.strides();
  strides[model.rank() - 1] = plan.column_stride;
  Index stride = plan.row_stride;
  for (int axis = model.rank() - 2; axis >= 0; --axis) {
    strides[axis] = stride;
    stride *= model.size(axis);
  }
  return {workspace.tensor(model.dtype(), model.shape()).data(), model.dtype(), model.shape(),
          strides};
}

ConstTensorView prepare(const ConstTensorView& factor, const MatrixPlan& plan,
                        Workspace& workspace) {
  if (!plan.is_copy) return factor;
  const TensorView scratch = scratch_like(factor, plan, workspace);
  copy(factor, scratch, workspace.stream());
  return scratch;
}

struct Range {
  Index first;
  Index count;
};

/// Some rows and columns of a tensor that `plan` sees as a matrix.
template <class Void>
BasicTensorView<Void> piece_of(const BasicTensorView<Void>& whole, const MatrixPlan& plan,
                               Range rows, Range columns) {
  const Index offset = rows.first * plan.row_stride + columns.first * plan.column_stride;
  return {offset_by(whole.data(), offset * size_of(whole.dtype())),
          whole.dtype(),
          {rows.count, columns.count},
          {plan.row_stride, plan.column_stride}};
}

ConstTensorView piece_of(const ConstTensorView& bias, Range columns) {
  return {offset_by(bias.data(), columns.first * bias.stride(0) * size_of(bias.dtype())),
          bias.dtype(),
          {columns.count},
          bias.strides()};
}

/// The tensors are on the GPU. Everything is allocated before `c` is first written, since the first
/// piece is the largest.
void multiply(const ConstTensorView& a, const ConstTensorView& b,
              const std::optional<ConstTensorView>& bias, const TensorView& c,
              const std::optional<TensorView>& slopes, const MatmulOptions& options, Call& call,
              Gemm& gemm) {
  const MatmulPlan plan = plan_matmul(a, b, c);
  Workspace& workspace = call.workspace();
  const ConstTensorView left = prepare(a, plan.a, workspace);
  const ConstTensorView right = prepare(b, plan.b, workspace);
  const TensorView result = plan.c.is_copy ? scratch_like(c, plan.c, workspace) : c;
  auto* const scratch = workspace.allocate<float>(
      plan.accumulates_in_c || plan.k == 0 ? 0 : plan.piece_rows * plan.piece_columns);
  const bool needs_epilogue =
      !plan.accumulates_in_c || bias || slopes || options.activation != Activation::none;

  for (Index row = 0; row < plan.m; row += plan.piece_rows) {
    for (Index column = 0; column < plan.n; column += plan.piece_columns) {
      const Range rows{row, std::min(plan.piece_rows, plan.m - row)};
      const Range columns{column, std::min(plan.piece_columns, plan.n - column)};
      Epilogue epilogue{std::nullopt, bias ? std::optional(piece_of(*bias, columns)) : std::nullopt,
                        piece_of(result, plan.c, rows, columns),
                        slopes ? piece_of(*slopes, plan.c, rows, columns).data() : nullptr,
                        options};
      if (plan.k > 0) {
        const TensorView accumulators =
            plan.accumulates_in_c ? epilogue.result
                                  : TensorView(scratch, DType::float32, epilogue.result.shape());
        gemm.multiply(piece_of(left, plan.a, rows, {0, plan.k}),
                      piece_of(right, plan.b, {0, plan.k}, columns), accumulators);
        epilogue.accumulators = accumulators;
      }
      if (needs_epilogue) launch_epilogue(epilogue, call.stream());
    }
  }
  if (plan.c.is_copy) copy(result, c, call.stream());
}

void run(const ConstTensorView& a, const ConstTensorView& b,
         const std::optional<ConstTensorView>& bias, const TensorView& c,
         const std::optional<TensorView>& slopes, const MatmulOptions& options,
         const Context& context) {
  Call call("matmul", c.device(), context);
  if (b.size(0) > std::numeric_limits<int>::max()) {
    call.refuse("K is ", b.size(0), "; on backend cuda it must be less than 2^31");
  }
  if (c.element_count() == 0) return;
  Gemm gemm(call, context);
  multiply(call.input(a), call.input(b), bias ? std::optional(call.input(*bias)) : std::nullopt,
           call.output(c), slopes ? std::optional(call.output(*slopes)) : std::nullopt, options,
           call, gemm);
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
