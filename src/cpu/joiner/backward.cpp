// The joiner's backward pass. For each band of classes, it takes the cells that have a gradient a
// round at a time. First, threads take blocks of cells, and compute their logits' gradient G and
// their inputs' gradient. Then they take parts of the results, and add the round to those: G^T
// hidden for the weight. Every sum therefore takes the cells in order, whatever the threads and the
// size of a round.
#include "cpu/joiner/backward.h"

#include <algorithm>

#include "core/parallel.h"
#include "cpu/elementwise/round.h"
#include "cpu/joiner/input_gradients.h"

namespace wavetile::cpu {
namespace {

// Threads wait for each other twice a round, so each should have several blocks in it.
constexpr Index round_cells_per_thread = 16 * block_cells;
// But what the first half of a round leaves for the second should stay in the last-level cache.
constexpr Index max_round_floats = Index{2} << 20;
// The weight's gradient is shared out by this many classes and features, rounded up to tiles. Both
// operands of such a task fit in a second-level cache.
constexpr Index min_task_classes = 96;
constexpr Index min_task_features = 64;

/// The cells in a round: whole slices of K for the weight's GEMM, and no more than the batch needs.
Index round_size(const Joiner& joiner) {
  const Index cell_floats = joiner.max_classes() + 2 * joiner.features();
  const Index wanted = std::clamp(max_round_floats / cell_floats, joiner.threads() * block_cells,
                                  joiner.threads() * round_cells_per_thread);
  return round_up(std::min(wanted, joiner.batch().real_cells()), joiner.kernel().slice_depth);
}

class Backward {
 public:
  Backward(Joiner& joiner, const ConstSavedCells& saved, std::span<const float> scales,
           const JointGradients& gradients)
      : joiner_(joiner), saved_(saved), scales_(scales), gradients_(gradients) {}

  void run() {
    const ScopedFloatMode mode(Subnormals::flush);
    std::fill_n(zeros_.slot(), feature_pitch_, 0.0F);
    input_accumulators_.start();
    for (Index band = 0; band < joiner_.bands(); ++band) run_band(band);
    input_accumulators_.finish();
  }

 private:
  void run_band(Index band) {
    joiner_.select(band);
    classes_ = joiner_.classes();
    previous_.reset();
    std::fill_n(bias_sums_.slot(), classes_, 0.0);
    for_class_groups([&](Index first, Index count) {
      if (for_inputs_) weight().fill(first, 0, joiner_.weight().rows_from(first, count));
      if (for_weight_)
        std::fill_n(weight_sums_.slot() + first * feature_pitch_, count * feature_pitch_, 0.0F);
    });

    for (Index b = 0; b < batch_.size(); ++b) {
      if (scale_of(b) == 0) continue;
      const Utterance& utterance = batch_.utterance(b);
      for (Index t = 0; t < utterance.frames; ++t) {
        for (Index u = 0; u <= utterance.labels; ++u) {
          if (saved_.max_magnitude(utterance.cell(t, u)) == 0) continue;
          cells_.slot()[count_++] = {b, t, u};
          if (count_ == capacity_) run_round();
        }
      }
    }
    if (count_ > 0) run_round();
    write_results();
  }

  void for_class_groups(FunctionRef<void(Index first, Index count)> body) const {
    parallel_for(ceil_div(classes_, min_task_classes), joiner_.threads(), Subnormals::flush,
                 [&](Index group, int) {
                   const Index first = group * min_task_classes;
                   body(first, std::min(min_task_classes, classes_ - first));
                 });
  }

  float scale_of(Index b) const { return scales_[static_cast<std::size_t>(b)]; }
  PackedB weight() const { return {kernel_, weight_.slot(), classes_}; }
  PackedB hidden() const { return {kernel_, hidden_.slot(), capacity_}; }

  void run_round() {
    const int threads = joiner_.threads();
    const Index blocks = ceil_div(count_, block_cells);
    parallel_for(blocks, threads, Subnormals::flush,
                 [&](Index block, int worker) { backward_block(block, worker); });

    const Index input_width = round_up(ceil_div(features_, threads), line_floats);
    const Index input_tasks = for_inputs_ ? ceil_div(features_, input_width) : 0;
    const Index task_classes = round_up(min_task_classes, kernel_.tile_rows);
    const Index task_features = round_up(min_task_features, kernel_.tile_columns);
    const Index panels = ceil_div(features_, task_features);
    const Index weight_tasks = for_weight_ ? ceil_div(classes_, task_classes) * panels : 0;
    const auto part = [](Index index, Index size, Index end) {
      return Range{index * size, std::min(end, (index + 1) * size)};
    };
    parallel_for(input_tasks + weight_tasks + 1, threads, Subnormals::flush, [&](Index task, int) {
      if (task < input_tasks) {
        input_accumulators_.add(previous_, {cells_.slot(), cells_.slot() + count_},
                                input_rows_.slot(), part(task, input_width, features_));
      } else if (const Index tile = task - input_tasks; tile < weight_tasks) {
        PrepackedGemm{kernel_, transposed_gradient_.slot(), cell_pitch_,   hidden(), count_,
                      nullptr, weight_sums_.slot(),         feature_pitch_}
            .run(part(tile / panels, task_classes, classes_),
                 part(tile % panels, task_features, features_));
      } else if (gradients_.bias) {
        add_to_bias(blocks);
      }
    });
    previous_ = cells_.slot()[count_ - 1];
    count_ = 0;
  }

  void backward_block(Index block, int worker) const {
    const Index first = block * block_cells;
    const Index count = std::min(block_cells, count_ - first);
    const std::span<const Cell> cells(cells_.slot() + first, cells_.slot() + first + count);
    joiner_.compute(cells, for_inputs_ ? slopes_.slot(worker) : nullptr, worker);

    float* const bias = block_biases_.slot() + block * class_pitch_;
    std::fill_n(bias, classes_, 0.0F);
    float* row = joiner_.logits(worker);
    for (const Cell& cell : cells) {
      write_gradient_in_place({row, row + classes_}, joiner_.first_class(), batch_, cell, saved_,
                              scale_of(cell.b), joiner_.options());
      if (gradients_.bias) row_kernels_.add(bias, row, bias, classes_, false);
      row += class_pitch_;
    }
    const MatrixSource gradient{
        joiner_.logits(worker), DType::float32, count, classes_, class_pitch_, 1};
    if (for_weight_) keep_for_weight(gradient, first, worker);
    if (for_inputs_) backward_to_inputs(count, first, worker);
  }

  void keep_for_weight(const MatrixSource& gradient, Index first, int worker) const {
    widen(gradient.transposed(), transposed_gradient_.slot() + first, cell_pitch_);
    hidden().fill(
        first, 0,
        {joiner_.hidden(worker), DType::float32, gradient.rows, features_, feature_pitch_, 1});
  }

  void backward_to_inputs(Index count, Index first, int worker) const {
    float* const rows = input_rows_.slot() + first * feature_pitch_;
    PrepackedGemm{kernel_,  joiner_.logits(worker), class_pitch_, weight(),
                  classes_, zeros_.slot(),          rows,         feature_pitch_}
        .run({0, count}, {0, features_});
    for (Index start = 0; start < count * feature_pitch_; start += feature_pitch_) {
      row_kernels_.multiply(rows + start, slopes_.slot(worker) + start, rows + start, features_,
                            false);
    }
  }

  void add_to_bias(Index blocks) const {
    for (Index block = 0; block < blocks; ++block) {
      const float* bias = block_biases_.slot() + block * class_pitch_;
      for (Index v = 0; v < classes_; ++v) bias_sums_.slot()[v] += static_cast<double>(bias[v]);
    }
  }

  void write_results() const {
    const Index first_class = joiner_.first_class();
    if (previous_) input_accumulators_.end_band(*previous_);
    for_class_groups([&](Index first, Index count) {
      for (Index v = first; for_weight_ && v < first + count; ++v) {
        const float* row = weight_sums_.slot() + v * feature_pitch_;
        write_rounded({row, row + features_}, *gradients_.weight,
                      (first_class + v) * gradients_.weight->stride(0));
      }
    });
    if (!gradients_.bias) return;
    float* const bias = joiner_.logits(0);
    std::transform(bias_sums_.slot(), bias_sums_.slot() + classes_, bias,
                   [](double sum) { return static_cast<float>(sum); });
    write_rounded({bias, bias + classes_}, *gradients_.bias,
                  first_class * gradients_.bias->stride(0));
  }

  Scratch<float> floats(bool is_needed, Index count, int slots = 1) const {
    return {is_needed ? count : 0, slots, context_};
  }
  Scratch<std::byte> bytes(bool is_needed, Index count) const {
    return {is_needed ? count : 0, 1, context_};
  }

  Joiner& joiner_;
  ConstSavedCells saved_;
  std::span<const float> scales_;
  const JointGradients& gradients_;
  const Context& context_ = joiner_.context();
  const Batch& batch_ = joiner_.batch();
  const MicroKernel& kernel_ = joiner_.kernel();
  const JoinerKernels& row_kernels_ = kernels().joiner;
  // The current band's. Before the first band, the widest one's.
  Index classes_ = joiner_.max_classes();
  const Index features_ = joiner_.features();
  const Index class_pitch_ = padded_pitch(classes_);
  const Index feature_pitch_ = padded_pitch(features_);
  const bool for_inputs_ = features_ > 0 && (gradients_.encoder_out || gradients_.predictor_out);
  const bool for_weight_ = features_ > 0 && gradients_.weight;

  // The current round's cells and buffers.
  const Index capacity_ = round_size(joiner_);
  Index count_ = 0;
  std::optional<Cell> previous_;
  Scratch<Cell> cells_{capacity_, 1, context_};
  Scratch<float> input_rows_ = floats(for_inputs_, saturating_product(capacity_, feature_pitch_));
  const Index cell_pitch_ = padded_pitch(capacity_);
  Scratch<float> transposed_gradient_ =
      floats(for_weight_, saturating_product(classes_, cell_pitch_));
  Scratch<std::byte> hidden_ =
      bytes(for_weight_, PackedB::bytes_for(kernel_, capacity_, features_));
  Scratch<float> block_biases_ = floats(true, capacity_ / block_cells * class_pitch_);

  // For the inputs' gradient.
  Scratch<std::byte> weight_ = bytes(for_inputs_, PackedB::bytes_for(kernel_, classes_, features_));
  Scratch<float> zeros_ = floats(true, feature_pitch_);
  Scratch<float> slopes_ =
      floats(for_inputs_, saturating_product(block_cells, feature_pitch_), joiner_.threads());

  InputAccumulators input_accumulators_{joiner_, gradients_};
  Scratch<float> weight_sums_ = floats(for_weight_, saturating_product(classes_, feature_pitch_));
  Scratch<double> bias_sums_{classes_, 1, context_};
};

}  // namespace

void joiner_backward(Joiner& joiner, const ConstSavedCells& saved, std::span<const float> scales,
                     const JointGradients& gradients) {
  Backward(joiner, saved, scales, gradients).run();
}

}  // namespace wavetile::cpu
