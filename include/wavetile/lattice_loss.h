#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "wavetile/rnnt_loss.h"

namespace wavetile {

/// One kind of arc. From each cell (t, u) with t < T_b, it leads to (t + frames, u + labels).
struct LatticeStep {
  std::int64_t frames;  ///< From 0 to 2^31 - 1.
  std::int64_t labels;  ///< 0 or 1, and not 0 if `frames` is.
};

struct LatticeInputs {
  /// float32: the log-weight of each of a cell's A arcs. Padded, [B, T, U + 1, A]; or packed,
  /// [sum of T_b (U_b + 1), A].
  ConstTensorView scores;
  ConstTensorView logit_lengths;  ///< These two are as in RnntInputs.
  ConstTensorView target_lengths;
};

struct LatticeOptions {
  std::vector<LatticeStep> steps;  ///< A of them, at most 1024. RNN-T's are {{1, 0}, {0, 1}}.
  Reduction reduction = Reduction::none;
};

/// Minus the log of the summed weight of the paths from (0, 0) to exactly (T_b, U_b), by the
/// forward-backward algorithm, for a transducer of the caller's own. It runs on the cpu and cuda
/// back ends.
///
/// `costs` is as in `rnnt_loss`. `grad`, if given, is shaped as the scores, and receives the
/// gradient of the sum of `costs`: minus each arc's posterior. A score of -inf removes its arc, and
/// that of an arc which leaves the lattice is never read.
void lattice_loss(const LatticeInputs& inputs, TensorView costs, std::optional<TensorView> grad,
                  const LatticeOptions& options, const Context& context = {});

}  // namespace wavetile
