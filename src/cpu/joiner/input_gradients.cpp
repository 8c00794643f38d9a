#include "cpu/joiner/input_gradients.h"

#include <algorithm>

#include "core/parallel.h"
#include "cpu/elementwise/round.h"

namespace wavetile::cpu {
namespace {

void write_row(std::span<const float> values, const TensorView& view, Index b, Index row,
               Index feature) {
  write_rounded(values, view, b * view.stride(0) + row * view.stride(1) + feature * view.stride(2));
}

}  // namespace

InputGradient::InputGradient(const Joiner& joiner, const std::optional<TensorView>& result,
                             Index rows)
    : joiner_(joiner),
      result_(result),
      rows_(rows),
      needs_totals_(result && joiner.bands() > 1 &&
                    (result->dtype() != DType::float32 || result->stride(2) != 1)),
      totals_(needs_totals_ ? joiner.batch().size() * rows * joiner.features() : 0, 1,
              joiner.context()) {}

float* InputGradient::total(Index b, Index row) const {
  if (needs_totals_) return totals_.slot() + (b * rows_ + row) * joiner_.features();
  return static_cast<float*>(result_->data()) + b * result_->stride(0) + row * result_->stride(1);
}

void InputGradient::start(std::span<const float> zeros) const {
  if (!result_) return;
  parallel_for(joiner_.batch().size(), joiner_.threads(), Subnormals::flush, [&](Index b, int) {
    for (Index row = 0; row < result_->size(1); ++row) write_row(zeros, *result_, b, row, 0);
    if (needs_totals_) std::fill_n(total(b, 0), rows_ * joiner_.features(), 0.0F);
  });
}

void InputGradient::add(std::span<const float> sums, Index b, Index row, Index feature) const {
  if (!result_ || sums.empty()) return;
  if (joiner_.bands() == 1) return write_row(sums, *result_, b, row, feature);
  float* const so_far = total(b, row) + feature;
  kernels().joiner.add(so_far, sums.data(), so_far, std::ssize(sums), false);
}

void InputGradient::finish() const {
  if (!needs_totals_) return;
  parallel_for(joiner_.batch().size(), joiner_.threads(), Subnormals::flush, [&](Index b, int) {
    for (Index row = 0; row < rows_; ++row)
      write_row({total(b, row), total(b, row + 1)}, *result_, b, row, 0);
  });
}

InputAccumulators::InputAccumulators(const Joiner& joiner, const JointGradients& gradients)
    : joiner_(joiner),
      encoder_(joiner, gradients.encoder_out, joiner.frames()),
      predictor_(joiner, gradients.predictor_out, joiner.positions()),
      pitch_(padded_pitch(joiner.features())),
      rows_(1 + joiner.positions()),
      sums_(saturating_product(rows_, pitch_), 1, joiner.context()) {
  std::fill_n(sums_.slot(), rows_ * pitch_, 0.0F);
}

void InputAccumulators::start() const {
  const std::span<const float> zeros(sums_.slot(), sums_.slot() + joiner_.features());
  encoder_.start(zeros);
  predictor_.start(zeros);
}

void InputAccumulators::add(std::optional<Cell> previous, std::span<const Cell> cells,
                            const float* rows, Range features) const {
  const MapKernel add_row = kernels().joiner.add;
  const Index count = features.end - features.begin;
  float* const frame = sums_.slot() + features.begin;
  const float* row = rows + features.begin;
  for (const Cell& cell : cells) {
    if (previous && (previous->t != cell.t || previous->b != cell.b)) {
      close(*previous, previous->b != cell.b, features);
    }
    float* const position = frame + (1 + cell.u) * pitch_;
    add_row(frame, row, frame, count, false);
    add_row(position, row, position, count, false);
    row += pitch_;
    previous = cell;
  }
}

void InputAccumulators::end_band(const Cell& last) const {
  close(last, true, {0, joiner_.features()});
}

void InputAccumulators::finish() const {
  encoder_.finish();
  predictor_.finish();
}

void InputAccumulators::close(const Cell& last, bool ends_utterance, Range features) const {
  const auto close_row = [&](Index sum, const InputGradient& gradient, Index row) {
    float* const sums = sums_.slot() + sum * pitch_;
    const std::span values(sums + features.begin, sums + features.end);
    gradient.add(values, last.b, row, features.begin);
    std::ranges::fill(values, 0.0F);
  };
  close_row(0, encoder_, last.t);
  for (Index u = 0; ends_utterance && u <= joiner_.batch().utterance(last.b).labels; ++u) {
    close_row(1 + u, predictor_, u);
  }
}

}  // namespace wavetile::cpu
