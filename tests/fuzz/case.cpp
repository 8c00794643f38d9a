#include "case.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <iostream>
#include <limits>
#include <random>

#include "core/function_ref.h"
#include "core/message.h"
#include "cuda/elements.cuh"

#include "ops/activations.h"
#include "transducer/bounds.h"

namespace wavetile::fuzz {
namespace {

constexpr int activation_count = matmul_activations.size() + 1;  // With `none`.

constexpr double infinity = std::numeric_limits<double>::infinity();
constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();

template <class Visit>
void with_type(DType dtype, const Visit& visit) {
  cuda::with_float_type(dtype, visit);
  if (dtype == DType::int16) visit(std::int16_t{});
  if (dtype == DType::int8) visit(std::int8_t{});
  if (dtype == DType::uint8) visit(std::uint8_t{});
  if (dtype == DType::int32) visit(std::int32_t{});
  if (dtype == DType::int64) visit(std::int64_t{});
}

void write_value(std::byte* address, DType dtype, double value) {
  with_type(dtype, [&](auto element) {
    using Element = decltype(element);
    if constexpr (std::is_integral_v<Element>) {
      element = static_cast<Element>(std::abs(value) <= 0x1p62 ? static_cast<Index>(value) : -1);
    } else {
      element = cuda::narrow<Element>(static_cast<float>(value));
    }
    std::memcpy(address, &element, sizeof element);
  });
}

/// Makes each decision from a byte. Zero, which also follows the last byte, is the plainest choice.
class Builder {
 public:
  explicit Builder(std::span<const std::uint8_t> bytes) : bytes_(bytes), engine_(next()) {}

  Case build() {
    case_.chosen = static_cast<Operator>(below(8));
    type_ = pick({DType::float32, DType::float16, DType::bfloat16});
    switch (case_.chosen) {
      case Operator::asin_grad: add_asin_grad(); break;
      case Operator::sigmoid: add_sigmoid(); break;
      case Operator::matmul: add_matmul(); break;
      default: add_transducer();
    }
    return std::move(case_);
  }

 private:
  unsigned next() { return used_ < bytes_.size() ? bytes_[used_++] : 0; }
  Index below(Index count) { return next() % count; }
  bool coin() { return below(2) == 1; }
  bool rarely() { return next() >= 252; }

  template <class Value>
  Value pick(std::initializer_list<Value> values) {
    return values.begin()[below(std::ssize(values))];
  }

  template <class Enum>
  Enum enumerator(Index count) {
    return static_cast<Enum>(rarely() ? next() : below(count));
  }

  /// Mostly up to `usual`, and sometimes past the end of a vector or a tile.
  Index extent(Index usual) {
    return rarely() ? 0 : below(8) == 7 ? 1 + below(256) : 1 + below(usual);
  }

  double number(std::initializer_list<double> usual) {
    return rarely() ? pick<double>({not_a_number, infinity, -infinity, -1}) : pick(usual);
  }

  Dims any_shape() {
    Dims shape;
    for (Index rank = below(max_rank + 1); rank > 0; --rank) {
      shape.push_back(shape.size() == 0 ? extent(40) : 1 + below(rank < 3 ? 4 : 2));
    }
    return shape;
  }

  Dims any_strides(const Dims& shape) {
    Dims strides = contiguous_strides(shape);
    if (!coin()) return strides;
    const Index first = below(max_rank);
    Index step = pick({1, 1, 2});
    for (int i = shape.size(); i > 0; --i) {
      const auto axis = static_cast<int>((first + i) % shape.size());
      strides[axis] = rarely() ? below(3) : pick({step, step, -step});
      step = step * std::max<Index>(shape[axis], 1) + (i > 6 || i < 3 ? pick({0, 0, 1, 8}) : 0);
    }
    return strides;
  }

  void spoil(Operand& operand) {
    const auto axis = static_cast<int>(below(std::max(operand.shape.size(), 1)));
    if (coin()) {
      operand.dtype = static_cast<DType>(below(8));
    } else if (axis < operand.shape.size() && coin()) {
      operand.shape[axis] = pick<Index>({0, 1, operand.shape[axis] + 1});
    } else if (operand.shape.size() < max_rank) {
      operand.shape.push_back(1);
    }
  }

  void make_absurd(Operand& operand) {
    if (operand.shape.size() == 0) return;
    constexpr Index largest = std::numeric_limits<Index>::max();
    Dims& dims = coin() ? operand.strides : operand.shape;
    dims[static_cast<int>(below(dims.size()))] =
        pick({largest, -largest - 1, largest / 16, -largest});
    operand.is_absurd = true;
  }

  /// `value(i)` is the element at a row-major index.
  template <class Value>
  void add(DType dtype, const Dims& shape, bool is_output, const Value& value) {
    Operand operand{dtype, shape, {}, case_.buffers.size(), 0, true, is_output, false};
    if (rarely()) spoil(operand);
    operand.strides = any_strides(operand.shape);
    Index below_origin = pick({0, 0, 1, 3});
    Index above_origin = 1;
    for (int axis = 0; axis < operand.shape.size(); ++axis) {
      const Index reach = std::max<Index>(operand.shape[axis] - 1, 0) * operand.strides[axis];
      (reach < 0 ? below_origin : above_origin) += std::abs(reach);
    }
    operand.offset = below_origin * size_of(operand.dtype);
    case_.buffers.emplace_back((below_origin + above_origin) * size_of(operand.dtype),
                               std::byte{0x5A});
    case_.operands.push_back(operand);
    Index i = 0;
    for (std::byte* element : case_.elements(case_.operands.size() - 1)) {
      write_value(element, operand.dtype, value(i++));
    }
    if (next() == 255) make_absurd(case_.operands.back());
  }

  /// Multiples of `step`, so that sums of products are exact in any order.
  void add_floats(
      DType dtype, const Dims& shape, double step, bool is_output = false,
      FunctionRef<double(Index i)> offset = [](Index) { return 0.0; }) {
    const Index odd_one = below(8) == 7 ? below(256) : -1;
    const auto odd_value = pick<double>({not_a_number, infinity, -infinity, 0, 1, -1, 96, -96});
    add(dtype, shape, is_output, [&](Index i) {
      return i == odd_one ? odd_value
                          : offset(i) + step * (static_cast<double>(engine_() % 65) - 32);
    });
  }

  void add_output(DType dtype, const Dims& shape) {
    add(dtype, shape, true, [](Index) { return 7.0; });
  }

  /// Or sometimes the first operand again, perhaps turned round along an axis.
  void add_output_like_first(const Dims& shape) {
    if (below(4) != 3) return add_output(type_, shape);
    Operand output = case_.operands.front();
    output.is_output = true;
    if (output.shape.size() > 0 && !output.is_absurd && output.shape[0] > 0 && rarely()) {
      output.offset += (output.shape[0] - 1) * output.strides[0] * size_of(output.dtype);
      output.strides[0] *= -1;
    }
    case_.operands.push_back(output);
  }

  void maybe_leave_out() { case_.operands.back().is_present = below(4) != 3; }

  void add_indices(const Dims& shape, const std::vector<Index>& values) {
    const Index odd_one = next() >= 240 ? below(8) : -1;
    const auto odd_value = pick<double>({-1, 0, 1, 5, 300, 0x1p31 - 1, -0x1p31, 0x1p32, 0x1p62});
    add(pick({DType::int32, DType::int32, DType::int64}), shape, false, [&](Index i) {
      return i == odd_one || i >= std::ssize(values) ? odd_value : static_cast<double>(values[i]);
    });
  }

  void add_asin_grad() {
    const Dims shape = any_shape();
    add_floats(type_, shape, 1.0 / 31);
    add_floats(type_, shape, 0.37);
    add_output_like_first(shape);
  }

  void add_sigmoid() {
    case_.rounding = enumerator<Rounding>(2);
    const auto dtype = static_cast<DType>(below(6));
    add_floats(dtype, any_shape(), pick({0.7, 3.1}), true);
  }

  void add_matmul() {
    case_.matmul = {enumerator<Activation>(activation_count),
                    static_cast<float>(number({0.001, 0, -2}))};
    Dims shape = pick({Dims{}, Dims{}, Dims{2}, Dims{3, 1, 2}, Dims{0}});
    shape.push_back(shape.size() == 0 ? extent(20) : 1 + below(9));
    Dims result = shape;
    const Index k = pick({Index{8}, Index{1}}) * (extent(5) % 40);
    const Index n = pick({Index{8}, Index{1}}) * (extent(5) % 40);
    shape.push_back(k);
    result.push_back(n);
    add_floats(type_, shape, 1.0 / 32);
    add_floats(type_, {k, n}, 1.0 / 32);
    add_floats(coin() ? type_ : DType::float32, {n}, 1.0 / 32);
    maybe_leave_out();
    add_output(coin() ? type_ : DType::float32, result);
  }

  void choose_rnnt_options(Index classes) {
    RnntOptions& options = case_.rnnt;
    options.blank = rarely() ? pick({classes, -classes - 1, std::numeric_limits<Index>::min()})
                             : pick<Index>({-1, 0, classes / 2});
    options.clamp = static_cast<float>(number({-1, 0, 0.05}));
    options.reduction = enumerator<Reduction>(3);
    options.fused_log_softmax = !coin();
    options.fastemit_lambda = number({0, 0.25});
    options.delay_penalty = number({0, 0.125, -3});
    options.one_sym_per_frame = below(4) == 3;
    case_.joint_activation = enumerator<Activation>(activation_count);
    case_.dropout = number({0, 0, 0.3, 1});
    if (coin()) case_.skip_below = number({0, 1e-3, 1});
    case_.has_two_halves = coin();
  }

  Index jump() { return rarely() ? pick<Index>({-1, INT32_MAX, INT64_MAX}) : below(5); }

  /// Returns how many entries they add to a row.
  Index choose_durations() {
    std::vector<Index>& durations = case_.rnnt.durations;
    for (Index count = coin() ? 1 + below(4) : 0; count > 0; --count) {
      const Index frames = jump();
      if (std::ranges::count(durations, frames) == 0 || rarely()) durations.push_back(frames);
    }
    if (durations.empty() && !rarely()) return 0;
    case_.rnnt.sigma = number({0, 0.05});
    case_.rnnt.one_sym_per_frame = rarely();
    return std::ssize(durations);
  }

  void add_lattices(Dims shape, const std::vector<Index>& frames,
                    const std::vector<Index>& labels) {
    for (Index count = extent(7) % 12; count > 0; --count) {
      const Index jumped = jump();
      case_.steps.push_back({jumped, rarely() ? below(4) - 1 : (jumped == 0 ? 1 : below(2))});
    }
    shape[shape.size() - 1] = std::ssize(case_.steps);
    add_floats(DType::float32, shape, 0.11);
    add_indices({std::ssize(frames)}, frames);
    add_indices({std::ssize(frames)}, labels);
    add_costs(std::ssize(frames));
    add_output(DType::float32, shape);
    maybe_leave_out();
  }

  void add_costs(Index batch) {
    add_output(DType::float32, case_.rnnt.reduction == Reduction::none ? Dims{batch} : Dims{});
  }

  void add_joiner(const std::array<Dims, 4>& joiner, Index tokens, Index quiet_tokens) {
    for (const Dims& shape : std::span(joiner).first(3)) add_floats(type_, shape, 1.0 / 16);
    // The labels' classes come first, and the blank is usually the first or the last token. The
    // quiet tokens between those take little or much of the probability that a bound leaves.
    const double quiet = pick({-40, -12, 0});
    const double of_blank = quiet_tokens > 0 ? pick({0, 8, -8}) : 0;
    add_floats(type_, joiner[3], 1.0 / 16, false, [&](Index v) {
      if (v == 0 || v == tokens - 1) return of_blank;
      return v >= tokens - quiet_tokens && v < tokens ? quiet : 0;
    });
    maybe_leave_out();
  }

  void add_alignment(Index batch, Index max_labels) {
    case_.rnnt.delay_penalty = case_.dropout = 0;  // It does not take them.
    for (const DType dtype : {DType::int32, DType::int32, DType::float32, DType::float32})
      add_output(dtype, {batch, max_labels});
    add_output(DType::float32, {batch});
  }

  void add_transducer() {
    const Index batch = rarely() ? 0 : 1 + below(3);
    // A joiner with this many tokens uses its bounds.
    const Index quiet_tokens = case_.has_joiner() && coin() ? transducer::min_bounded_tokens : 0;
    const Index max_frames = 1 + below(quiet_tokens > 0 ? 20 : 9);
    const Index tokens = quiet_tokens + (quiet_tokens > 0 ? 2 + below(5) : extent(9));
    const Index max_labels = below(tokens < 10 && coin() ? 70 : (quiet_tokens > 0 ? 9 : 6));
    choose_rnnt_options(tokens);
    const Index classes = tokens + choose_durations();
    std::vector<Index> frames;
    std::vector<Index> labels;
    std::vector<Index> targets(batch * max_labels);
    Index rows = 0;
    for (Index b = 0; b < batch; ++b) {
      frames.push_back(max_frames - below(max_frames));
      labels.push_back(max_labels - below(max_labels + 1));
      rows += frames.back() * (labels.back() + 1);
    }
    for (Index& label : targets)
      label = static_cast<Index>(engine_() % std::max<Index>(tokens - quiet_tokens, 1));

    const Index features = below(20);
    const std::array<Dims, 4> joiner{Dims{batch, max_frames, features},
                                     Dims{batch, max_labels + 1, features}, Dims{classes, features},
                                     Dims{classes}};
    const Dims logits =
        coin() ? Dims{rows, classes} : Dims{batch, max_frames, max_labels + 1, classes};
    if (case_.chosen == Operator::lattice_loss) return add_lattices(logits, frames, labels);
    if (case_.has_joiner()) {
      add_joiner(joiner, tokens, quiet_tokens);
    } else {
      add_floats(type_, logits, 0.11);
    }
    add_indices({batch, max_labels}, targets);
    add_indices({batch}, frames);
    add_indices({batch}, labels);

    if (case_.chosen == Operator::rnnt_align) {
      add_output(DType::int32, {batch, max_labels});
      return add_output(DType::float32, {batch, max_labels});
    }
    if (case_.chosen == Operator::joint_rnnt_align) return add_alignment(batch, max_labels);
    add_costs(batch);
    if (case_.chosen == Operator::rnnt_loss) {
      add_output_like_first(logits);
      return maybe_leave_out();
    }
    for (const Dims& shape : joiner) {
      add_output(type_, shape);
      maybe_leave_out();
    }
  }

  std::span<const std::uint8_t> bytes_;
  std::size_t used_ = 0;
  std::minstd_rand engine_;
  Case case_{};
  DType type_ = DType::float32;
};

}  // namespace

TensorView Case::view(std::size_t operand) {
  const Operand& each = operands.at(operand);
  return {buffers[each.buffer].data() + each.offset, each.dtype, each.shape, each.strides};
}

std::optional<TensorView> Case::optional_view(std::size_t operand) {
  return operands.at(operand).is_present ? std::optional(view(operand)) : std::nullopt;
}

std::vector<std::byte*> Case::elements(std::size_t operand) {
  const TensorView whole = view(operand);
  std::vector<std::byte*> addresses;
  for (Index i = 0; i < whole.element_count(); ++i) {
    Index offset = 0;
    Index rest = i;
    for (int axis = whole.rank() - 1; axis >= 0; rest /= whole.size(axis--)) {
      offset += rest % whole.size(axis) * whole.stride(axis);
    }
    addresses.push_back(offset_by(whole.data(), offset * size_of(whole.dtype())));
  }
  return addresses;
}

Case make_case(std::span<const std::uint8_t> bytes) { return Builder(bytes).build(); }

double read_value(const std::byte* address, DType dtype) {
  double value = 0;
  with_type(dtype, [&](auto element) {
    std::memcpy(&element, address, sizeof element);
    if constexpr (std::is_integral_v<decltype(element)>) {
      value = static_cast<double>(element);
    } else {
      value = cuda::widen(element);
    }
  });
  return value;
}

void report(const Case& call, const std::string& finding) {
  const RnntOptions& options = call.rnnt;
  std::cerr << "Operator " << static_cast<int>(call.chosen) << ": " << finding << "\nblank "
            << options.blank << ", clamp " << options.clamp << ", fused "
            << options.fused_log_softmax << ", fastemit " << options.fastemit_lambda << ", delay "
            << options.delay_penalty << ", one symbol " << options.one_sym_per_frame
            << "; activation " << static_cast<int>(call.matmul.activation) << ", alpha "
            << call.matmul.alpha << '\n';
  for (const Index frames : options.durations) std::cerr << "duration " << frames << '\n';
  for (const auto& [frames, labels] : call.steps)
    std::cerr << "step " << frames << ", " << labels << '\n';
  for (const Operand& each : call.operands) {
    if (!each.is_present) continue;
    std::cerr << each.dtype << ' ' << each.shape << " with strides " << each.strides << " at "
              << each.offset << " in buffer " << each.buffer << '\n';
  }
  std::abort();
}

}  // namespace wavetile::fuzz
