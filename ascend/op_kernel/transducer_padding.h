// The gradient of the rows that belong to no real cell: zero for padding, and NaN where lengths are
// bad, unless the upstream gradient is zero.
#pragma once

#include "transducer_batch.h"

namespace wavetile_ops {

template <typename T>
class PaddingStage {
 public:
  __aicore__ inline PaddingStage(AscendC::TPipe& pipe, const Transducer& problem)
      : problem_(problem), tiling_(problem.tiling) {
    pipe.InitBuffer(queue_, 1, 2 * FILL_BYTES);
  }

  __aicore__ inline void Process() {
    constexpr uint32_t words = FILL_BYTES / sizeof(int32_t);
    AscendC::LocalTensor<int32_t> bits = queue_.AllocTensor<int32_t>();
    AscendC::Duplicate(bits, 0, words);
    AscendC::Duplicate(bits[words], -1, words);  // All ones is NaN in each float type.
    EnQueDeQue(queue_, bits);
    zerosThenNans_ = bits.ReinterpretCast<T>();
    if (tiling_.isPacked != 0) {
      FillFromFirstBadUtterance();
    } else {
      FillFrames();
    }
    queue_.FreeTensor(bits);
  }

 private:
  // Copies reach their full rate at this size.
  static constexpr uint32_t FILL_BYTES = 16384;
  static constexpr uint32_t FILL_LENGTH = FILL_BYTES / sizeof(T);

  __aicore__ inline void FillFromFirstBadUtterance() const {
    for (Utterance utterance(problem_); utterance.Next();) {
      if (utterance.isValid) continue;
      const Range mine = ShareOf(tiling_.rows - utterance.firstRealCell);
      Fill((utterance.firstRealCell + mine.begin) * tiling_.classes, mine.end - mine.begin,
           utterance);
      return;
    }
  }

  __aicore__ inline void FillFrames() const {
    const Range share = ShareOf(tiling_.batch * tiling_.paddedFrames);
    for (Utterance utterance(problem_); utterance.Next();) {
      const Range mine =
          Within(share, utterance.index * tiling_.paddedFrames, tiling_.paddedFrames);
      for (int64_t t = mine.begin; t < mine.end; ++t) {
        const int64_t cells = t < utterance.frames ? utterance.width : 0;
        Fill(utterance.RowAt(t, cells), tiling_.paddedWidth - cells, utterance);
      }
    }
  }

  __aicore__ inline void Fill(int64_t offset, int64_t rows, const Utterance& owner) const {
    const bool withZeros = owner.isValid || owner.GradScale() == 0;
    const int64_t count = rows * tiling_.classes;
    for (int64_t done = 0; done < count; done += FILL_LENGTH) {
      Store(GlobalAt<T>(problem_.grad, offset + done), zerosThenNans_[withZeros ? 0 : FILL_LENGTH],
            OneRow(static_cast<uint32_t>(Smaller<int64_t>(FILL_LENGTH, count - done))));
    }
  }

  const Transducer& problem_;
  const OptimizedTransducerTilingData& tiling_;
  OutQueue queue_;
  AscendC::LocalTensor<T> zerosThenNans_;
};

}  // namespace wavetile_ops
