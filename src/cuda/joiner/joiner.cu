#include "cuda/joiner/joiner.cuh"
#include "cuda/resize.h"

namespace wavetile::cuda {
namespace {

__device__ __forceinline__ TileRow padding_row() { return {-1, -1, {}, {}}; }

/// This kernel and the next have a thread for each row. They find its cell once, so that the later
/// kernels need not search for it.
__global__ void __launch_bounds__(block_threads)
    describe_cells(const __grid_constant__ Batch batch, CellList chosen, Features features,
                   Tile tile, TileRow* rows, Index* row_cells) {
  const Index row = thread_in_grid();
  if (row < tile.rows) {
    const Cell cell = chosen.cell_of(tile.first + row, batch);
    rows[row] = features.row_of(cell);
    row_cells[row] = cell.index;
  } else if (row < tile.padded_rows()) {
    rows[row] = padding_row();
  }
}

__global__ void __launch_bounds__(block_threads)
    describe_kept_cells(const __grid_constant__ SavedForward saved, CellList kept,
                        Features features, Tile tile, TileRow* rows) {
  const Index row = thread_in_grid();
  if (row < tile.rows) {
    const Cell cell = kept.cell_of(tile.first + row, saved.batch);
    rows[row] = features.row_of(cell, saved.row_of(cell));
  } else if (row < tile.padded_rows()) {
    rows[row] = padding_row();
  }
}

/// Computes the hidden values, with a thread for each run of features.
template <class Element>
__global__ void __launch_bounds__(block_threads)
    activate_rows(const __grid_constant__ Features features, const TileRow* rows, Index runs,
                  Element* hidden) {
  const Index run = thread_in_grid();
  if (run >= runs) return;
  const Index row = run / (features.count / joiner_run);
  float values[joiner_run] = {};
  if (!rows[row].is_padding()) {
    features.evaluate<&ValueAndSlope::value, Element>(
        rows[row], run * joiner_run - row * features.count, values);
  }
  write_run(hidden + run * joiner_run, values);
}

}  // namespace

Joiner::Joiner(const transducer::Joiner& inputs, const Batch& batch, Call& call,
               const Context& context)
    : batch_(batch),
      call_(call),
      context_(context),
      gemm_(call, context),
      plan_(plan_joiner(inputs.weight, batch.cells)),
      features_{padded_output(inputs.encoder_out),
                padded_output(inputs.predictor_out),
                inputs.encoder_out.size(1),
                inputs.predictor_out.size(1),
                plan_.features,
                inputs.activation,
                inputs.alpha,
                inputs.dropout},
      weight_(padded_copy(inputs.weight, inputs.weight.dtype(), {plan_.classes, plan_.features})),
      weight_factor_(gemm_.prepare_for_reuse(weight_)),
      bias_(inputs.bias ? padded_copy(*inputs.bias, DType::float32, {plan_.classes})
                        : call.workspace().zeros(DType::float32, {plan_.classes})),
      rows_(call.workspace().allocate<TileRow>(plan_.tile_rows)),
      row_cells_(call.workspace().allocate<Index>(plan_.tile_rows)),
      hidden_(call.workspace().tensor(weight_.dtype(), {plan_.tile_rows, plan_.features}).data()),
      product_(call.workspace().allocate<float>(plan_.tile_rows *
                                                std::max(plan_.features, plan_.classes))) {}

TensorView Joiner::padded_copy(const ConstTensorView& input, DType dtype, const Dims& shape) const {
  const TensorView copy = call_.workspace().tensor(dtype, shape);
  copy_resized(call_.input(input), copy, call_.stream());
  return copy;
}

const void* Joiner::padded_output(const ConstTensorView& output) const {
  return padded_copy(output, output.dtype(), {output.size(0), output.size(1), plan_.features})
      .data();
}

ConstTensorView Joiner::compute(const Tile& tile, const CellList& chosen) const {
  launch(describe_cells, thread_for_each(tile.padded_rows()), call_.stream(), batch_, chosen,
         features_, tile, rows_, row_cells_);
  return logits(tile);
}

ConstTensorView Joiner::compute(const Tile& tile, const SavedForward& saved,
                                const CellList& kept) const {
  launch(describe_kept_cells, thread_for_each(tile.padded_rows()), call_.stream(), saved, kept,
         features_, tile, rows_);
  return logits(tile);
}

ConstTensorView Joiner::logits(const Tile& tile) const {
  const Index runs = hidden(tile).element_count() / joiner_run;
  with_float_type(weight_.dtype(), [&](auto element) {
    using Element = decltype(element);
    launch(activate_rows<Element>, thread_for_each(runs), call_.stream(), features_, rows_, runs,
           static_cast<Element*>(hidden_));
  });
  return multiply_rows(hidden(tile), transposed(weight_factor_));
}

ConstTensorView Joiner::multiply_rows(const ConstTensorView& a, const ConstTensorView& b) const {
  const TensorView product(product_, DType::float32, {a.size(0), b.size(1)});
  multiply(a, b, product);
  return product;
}

}  // namespace wavetile::cuda
