#include "cpu/joiner/bounds.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/parallel.h"

namespace wavetile::cpu {
namespace {

using transducer::blank_logit;
using transducer::label_logit;
using transducer::LogitError;
using transducer::token_logits;

// A task takes this many frames through every position. Their encoder_out stays in the second-level
// cache, and so do the lines of the diagonals that they write.
constexpr Index task_frames = BoundJob::capacity;
// The norms take the weight's rows this many at a time, which transposes whole vectors of it.
constexpr Index norm_rows = line_floats;

/// Unlike std::max, it keeps a NaN.
float larger(float first, float second) {
  return first > second || std::isnan(first) ? first : second;
}

LogitError logit_error(const Joiner& joiner, std::span<const float> bias) {
  const Index pitch = padded_pitch(joiner.features());
  const Scratch<float> rows(norm_rows * pitch, joiner.threads(), joiner.context());
  std::vector<float> squares(static_cast<std::size_t>(ceil_div(std::ssize(bias), norm_rows)));
  parallel_for(
      std::ssize(squares), joiner.threads(), Subnormals::flush, [&](Index task, int worker) {
        const MatrixSource part = joiner.whole_weight().rows_from(task * norm_rows, norm_rows);
        widen(part, rows.slot(worker), pitch);
        float& most = squares.begin()[task];
        for (Index i = 0; i < part.rows; ++i) {
          const float* row = rows.slot(worker) + i * pitch;
          most = larger(most, kernels().joiner.dot(row, row, part.columns));
        }
      });
  return {joiner.features(), std::sqrt(std::reduce(squares.begin(), squares.end(), 0.0F, larger)),
          std::reduce(bias.begin(), bias.end(), 0.0F, larger)};
}

/// One thread's work on some frames of an utterance.
class FrameBounds {
 public:
  static Index floats_for(const Joiner& joiner) {
    const Index rows = token_logits + joiner.batch().geometry().durations + 1;
    return saturating_product(rows, padded_pitch(joiner.features()) + task_frames);
  }

  FrameBounds(const Joiner& joiner, const float* bias, float* scratch)
      : joiner_(joiner), bias_(bias), weights_(scratch) {
    for (Index row = blank_logit; row < rows_; ++row) load_weights(row, class_of(row, no_label));
  }

  /// The result lasts until the next call.
  BoundingLogits compute(const Cell& first, Index frames) const {
    const auto dot = kernels().joiner.dot;
    const Index features = joiner_.features();
    const std::int32_t label = joiner_.batch().labels(first.b)[first.u];
    load_weights(label_logit, class_of(label_logit, label));
    for (Index i = 0; i < frames; ++i) {
      joiner_.activate({first.b, first.t + i, first.u}, hidden_, nullptr);
      norms_[i] = std::sqrt(dot(hidden_, hidden_, features));
      for (Index row = 0; row < rows_; ++row) {
        logits_[row * task_frames + i] =
            dot(hidden_, weights_ + row * pitch_, features) + bias_[class_of(row, label)];
      }
    }
    return {first, frames, norms_, logits_, task_frames};
  }

 private:
  Index class_of(Index row, std::int32_t label) const {
    return transducer::class_of(row, label, joiner_.options().blank, joiner_.batch().geometry());
  }

  void load_weights(Index row, Index of_class) const {
    widen(joiner_.whole_weight().rows_from(of_class, 1), weights_ + row * pitch_, pitch_);
  }

  const Joiner& joiner_;
  const float* bias_;
  Index rows_ = token_logits + joiner_.batch().geometry().durations;
  Index pitch_ = padded_pitch(joiner_.features());
  float* weights_;
  float* hidden_ = weights_ + rows_ * pitch_;
  float* logits_ = hidden_ + pitch_;
  float* norms_ = logits_ + rows_ * task_frames;
};

}  // namespace

void set_bounds(const Joiner& joiner, UpperBounds& bounds) {
  const Batch& batch = joiner.batch();
  const Index classes = joiner.whole_weight().rows;
  const Scratch<float> bias(padded_pitch(classes), 1, joiner.context());
  joiner.read_bias({0, classes}, bias.slot());
  const LogitError error = logit_error(joiner, {bias.slot(), bias.slot() + classes});

  std::vector<Cell> tasks;
  for (Index b = 0; b < batch.size(); ++b) {
    for (Index t = 0; t < batch.utterance(b).frames; t += task_frames) tasks.push_back({b, t, 0});
  }
  const Scratch<float> scratch(FrameBounds::floats_for(joiner), joiner.threads(), joiner.context());
  parallel_for(std::ssize(tasks), joiner.threads(), Subnormals::flush, [&](Index task, int worker) {
    const FrameBounds frames(joiner, bias.slot(), scratch.slot(worker));
    Cell first = tasks.begin()[task];
    const Utterance& utterance = batch.utterance(first.b);
    for (; first.u <= utterance.labels; ++first.u) {
      check_interrupt(joiner.context(), worker);
      bounds.set(frames.compute(first, std::min(task_frames, utterance.frames - first.t)), error,
                 worker);
    }
  });
}

}  // namespace wavetile::cpu
