#include <random>

#include "harness.h"
#include "op_kernel/optimized_transducer.cpp"  // NOLINT(bugprone-suspicious-include): a template.
#include "vector_kernels.h"

namespace wavetile::bench {
namespace {

constexpr int64_t vector_cores = 48;

/// The first length is `longest`. If `is_ragged`, the others lie between that and half of it.
Memory lengths(int64_t count, int32_t longest, bool is_ragged) {
  std::vector<int32_t> values(count, longest);
  std::minstd_rand random(longest);
  for (int64_t i = 1; is_ragged && i < count; ++i)
    values[i] -= static_cast<int32_t>(random() % (longest / 2 + 1));
  return {values.data(), values.size() * sizeof(int32_t)};
}

/// A padded batch of float32 logits.
class Batch {
 public:
  Batch(int32_t size, int32_t frames, int32_t labels, int64_t classes, bool is_ragged,
        const sim::Soc& chip = chip_with(vector_cores))
      : context_(Operator("OptimizedTransducer",
                          {floats({size, frames, labels + 1, classes}), integers({size, labels}),
                           integers({size}), integers({size}), std::nullopt})
                     .infer_and_tile(chip)),
        size_(size),
        length_(size_ * frames * (labels + 1) * classes),
        logits_(length_ * 4),
        grad_(length_ * 4),
        targets_(size_ * labels * 4),
        frames_(lengths(size, frames, is_ragged)),
        labels_(lengths(size, labels, is_ragged)),
        loss_(size_ * 4) {}

  bool tiling_splits_rows() const {
    return context_.tiling_as<OptimizedTransducerTilingData>().splitsRows != 0;
  }

  uint32_t cores() const { return context_.blocks; }

  double time(bool splits_rows) const {
    gert::TilingContext context = context_;
    if (splits_rows != tiling_splits_rows()) {
      context.GetTilingData<OptimizedTransducerTilingData>()->splitsRows = splits_rows ? 1 : 0;
      context.blocks =
          static_cast<uint32_t>(splits_rows ? vector_cores : std::min(size_, vector_cores));
    }
    return modelled([&] {
      launch(context, [&](uint8_t* workspace, uint8_t* tiling) {
        optimized_transducer<float>(logits_, targets_, frames_, labels_, nullptr, loss_, grad_,
                                    workspace, tiling);
      });
    });
  }

  /// One launch that reads the logits, and then copies them to the gradient.
  double time_to_move_the_bytes() const {
    return modelled([&] {
      sim::launch(vector_cores, [&] {
        constexpr uint32_t tile = 8192;
        TPipe pipe;
        TQueBind<TPosition::VECIN, TPosition::VECOUT, 1> queue;
        pipe.InitBuffer(queue, 4, tile * FLOAT_BYTES);
        for (const bool writes : {false, true}) {
          for_each_tile(length_, tile, [&](int64_t start, uint32_t count) {
            FloatTile values = queue.AllocTensor<float>();
            Load(values, GlobalAt<float>(logits_, start), OneRow(count));
            EnQueDeQue(queue, values);
            if (writes) Store(GlobalAt<float>(grad_, start), values, OneRow(count));
            queue.FreeTensor(values);
          });
        }
      });
    });
  }

 private:
  gert::TilingContext context_;
  int64_t size_;
  int64_t length_;
  Memory logits_;
  Memory grad_;
  Memory targets_;
  Memory frames_;
  Memory labels_;
  Memory loss_;
};

using Shape = std::array<int32_t, 4>;

void report(const Shape& shape, bool is_ragged) {
  const auto [size, frames, labels, classes] = shape;
  const Batch batch(size, frames, labels, classes, is_ragged);
  const double by_rows = batch.time(true);
  const double by_utterances = batch.time(false);
  const bool picks_rows = batch.tiling_splits_rows();
  print_row(
      {std::to_string(size) + ',' + std::to_string(frames) + ',' + std::to_string(labels) + ',' +
           std::to_string(classes) + (is_ragged ? ", ragged" : ""),
       number(by_rows), number(by_utterances), number(by_utterances / by_rows, 2) + "×",
       picks_rows ? "rows" : "batch",
       is_ragged
           ? ""
           : number((picks_rows ? by_rows : by_utterances) / batch.time_to_move_the_bytes(), 2) +
                 "×"});
}

}  // namespace

Timed time_small_transducer(const std::array<int32_t, 4>& shape, const sim::Soc& chip) {
  const Batch batch(shape[0], shape[1], shape[2], shape[3], false, chip);
  return {batch.time(batch.tiling_splits_rows()), batch.cores()};
}

void time_transducer() {
  print_heading("OptimizedTransducer with its gradient, in modelled microseconds",
                {"B,T,U,V", "Row split", "Batch split", "The row split's gain", "Tiling picks",
                 "Over two reads and a write"});
  report({8, 400, 90, 500}, false);
  report({1, 400, 90, 500}, false);
  for (const Shape& shape :
       {Shape{2, 10, 3, 28}, Shape{4, 20, 5, 28}, Shape{16, 150, 40, 28}, Shape{48, 100, 20, 128},
        Shape{192, 50, 10, 28}, Shape{960, 20, 5, 28}})
    report(shape, true);
}

}  // namespace wavetile::bench
