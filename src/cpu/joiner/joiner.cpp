#include "cpu/joiner/joiner.h"

#include <algorithm>
#include <utility>

#include "core/host_access.h"
#include "core/parallel.h"

namespace wavetile::cpu {
namespace {

// About 10 microseconds of multiply-adds, which pays for the parallel regions of a call.
constexpr Index work_per_thread = Index{1} << 20;
// A feature's activation, or a class's exponential, takes as long as this many multiply-adds.
constexpr Index function_cost = 16;

// A thread's buffers for a band then take about a megabyte. Each further band works out the
// activation again, which costs 1 to 2%, and narrower ones were no faster.
constexpr Index max_band_classes = 1536;

/// The width that makes the bands most even, in whole panels.
Index band_width(Index tokens, const MicroKernel& kernel) {
  return round_up(ceil_div(tokens, ceil_div(tokens, max_band_classes)), kernel.tile_columns);
}

bool needs_copy(const ConstTensorView& rows) {
  return rows.stride(2) != 1 && rows.element_count() > 0;
}

int threads_to_use(const Batch& batch, const ConstTensorView& weight, const Context& context) {
  const Index cell_work =
      saturating_product(weight.size(0) + function_cost, weight.size(1) + function_cost);
  return threads_for(batch.real_cells(), std::max(block_cells, work_per_thread / cell_work),
                     context);
}

}  // namespace

FeatureRows::FeatureRows(const ConstTensorView& source, const Context& context)
    : copy_(needs_copy(source) ? source.element_count() * size_of(source.dtype()) : 0, 1, context),
      view_(source) {
  if (!needs_copy(source)) return;
  const TensorView copy(copy_.slot(), source.dtype(), source.shape());
  copy_view(source, copy);
  view_ = copy;
}

Joiner::Joiner(const transducer::Joiner& inputs, const Batch& batch, const RnntOptions& options,
               const Context& context)
    : inputs_(inputs),
      batch_(batch),
      options_(options),
      context_(context),
      threads_(threads_to_use(batch, inputs.weight, context)),
      band_width_(band_width(batch.geometry().classes, kernel_)),
      bands_(ceil_div(batch.geometry().classes, band_width_)),
      max_classes_(std::min<Index>(band_width_, batch.geometry().classes) +
                   batch.geometry().durations),
      encoder_(inputs.encoder_out, context),
      predictor_(inputs.predictor_out, context),
      weight_(PackedB::bytes_for(kernel_, features(), max_classes_), 1, context),
      bias_(padded_pitch(max_classes_), 1, context),
      hidden_(saturating_product(block_cells, padded_pitch(features())), threads_, context),
      logits_(block_cells * padded_pitch(max_classes_), threads_, context) {}

void Joiner::select(Index band) {
  if (std::exchange(band_, band) == band) return;
  const Index panel = kernel_.tile_columns;
  parallel_for(ceil_div(classes(), panel), threads_, Subnormals::flush, [&](Index index, int) {
    packed_weight().fill(0, index * panel, weight().rows_from(index * panel, panel).transposed());
  });
  read_bias({first_class(), first_class() + classes()}, bias_.slot());
}

MatrixSource Joiner::whole_weight() const {
  const ConstTensorView& view = inputs_.weight;
  return {view.data(), view.dtype(), view.size(0), features(), view.stride(0), view.stride(1)};
}

void Joiner::read_bias(Range classes, float* bias) const {
  const Index count = classes.end - classes.begin;
  std::fill_n(bias, padded_pitch(count), 0.0F);
  if (const auto& given = inputs_.bias) {
    const ScopedFloatMode mode(Subnormals::flush);
    const MatrixSource column{
        given->data(), given->dtype(), given->size(0), 1, given->stride(0), 0};
    widen(column.rows_from(classes.begin, count).transposed(), bias, padded_pitch(count));
  }
}

Index Joiner::even_block_size(Index cells) const {
  const Index blocks = round_up(ceil_div(cells, block_cells), threads_);
  return round_up(ceil_div(cells, blocks), kernel_.tile_rows);
}

void Joiner::activate(const Cell& cell, float* hidden, float* slopes) const {
  const auto [b, t, u] = cell;
  const HiddenJob job{encoder_.at(b, t),
                      predictor_.at(b, u),
                      features(),
                      inputs_.activation,
                      inputs_.alpha,
                      hidden,
                      slopes};
  row_kernels_.activate_hidden[kernel_index(inputs_.weight.dtype())](job);
  if (inputs_.dropout.drops_any())
    row_kernels_.apply_dropout(job, inputs_.dropout.of_cell(b, t, u));
}

void Joiner::compute(std::span<const Cell> cells, float* slopes, int worker) const {
  check_interrupt(context_, worker);
  const Index pitch = padded_pitch(features());
  Index start = 0;
  for (const Cell& cell : cells) {
    activate(cell, hidden(worker) + start, slopes != nullptr ? slopes + start : nullptr);
    start += pitch;
  }
  PrepackedGemm{kernel_,    hidden(worker), pitch,          packed_weight(),
                features(), bias_.slot(),   logits(worker), padded_pitch(max_classes_)}
      .run({0, std::ssize(cells)}, {0, classes()});
}

}  // namespace wavetile::cpu
