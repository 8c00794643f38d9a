#include "cpu/joiner/sums.h"

#include <algorithm>

#include "core/parallel.h"
#include "cpu/elementwise/round.h"

namespace wavetile::cpu {
namespace {

void write_row(std::span<const float> values, const std::optional<TensorView>& view, Index b,
               Index row, Index feature) {
  if (!view) return;
  write_rounded(values, *view,
                b * view->stride(0) + row * view->stride(1) + feature * view->stride(2));
}

}  // namespace

InputSums::InputSums(const Joiner& joiner, const JointGradients& gradients)
    : joiner_(joiner),
      gradients_(gradients),
      pitch_(padded_pitch(joiner.features())),
      rows_(1 + joiner.positions()),
      sums_(saturating_product(rows_, pitch_), 1, joiner.context()) {
  std::fill_n(sums_.slot(), rows_ * pitch_, 0.0F);
}

void InputSums::start() const {
  const std::span<const float> zeros(sums_.slot(), sums_.slot() + joiner_.features());
  parallel_for(joiner_.batch().size(), joiner_.threads(), Subnormals::flush, [&](Index b, int) {
    for (const auto& view : {gradients_.encoder_out, gradients_.predictor_out}) {
      for (Index row = 0; view && row < view->size(1); ++row) write_row(zeros, view, b, row, 0);
    }
  });
}

void InputSums::add(std::optional<Node> previous, std::span<const Node> nodes, const float* rows,
                    Range features) const {
  const MapKernel add_row = kernels().joiner.add;
  const Index count = features.end - features.begin;
  float* const frame = sums_.slot() + features.begin;
  const float* row = rows + features.begin;
  for (const Node& node : nodes) {
    if (previous && (previous->t != node.t || previous->b != node.b)) {
      close(*previous, previous->b != node.b, features);
    }
    float* const position = frame + (1 + node.u) * pitch_;
    add_row(frame, row, frame, count, false);
    add_row(position, row, position, count, false);
    row += pitch_;
    previous = node;
  }
}

void InputSums::finish(const Node& last) const { close(last, true, {0, joiner_.features()}); }

void InputSums::close(const Node& last, bool ends_utterance, Range features) const {
  const auto close_row = [&](Index sum, const std::optional<TensorView>& view, Index row) {
    float* const sums = sums_.slot() + sum * pitch_;
    const std::span values(sums + features.begin, sums + features.end);
    write_row(values, view, last.b, row, features.begin);
    std::ranges::fill(values, 0.0F);
  };
  close_row(0, gradients_.encoder_out, last.t);
  for (Index u = 0; ends_utterance && u <= joiner_.batch().utterance(last.b).labels; ++u) {
    close_row(1 + u, gradients_.predictor_out, u);
  }
}

}  // namespace wavetile::cpu
