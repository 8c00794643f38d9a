// Between floats and small integers. Scales and offsets are scalars, or one for each column.
#pragma once

#include "ascendc/kernel/maths.h"

namespace AscendC {
inline namespace simulated {

template <class T>
sim::Array simulated_coefficients(sim::Routine& call, const LocalTensor<T>& each, int64_t count) {
  return call.read_row(each.simulated(), count);
}
/// A code of 64 bits has a float in its lower half.
inline sim::Array simulated_coefficients(sim::Routine& call, const LocalTensor<uint64_t>& codes,
                                         int64_t count) {
  return call.read({codes.ReinterpretCast<float>().simulated(), count, 1, 2}).transposed();
}
inline sim::Array simulated_coefficients(sim::Routine& /*call*/, double one, int64_t /*count*/) {
  return one;
}

/// Rounds `src * scale + offset`, which it works out in half. The rest are optional scratch, the
/// scale and the offset. A count may follow for each of those that is a tensor, and then for `src`.
template <class T, bool ReusesSource = false, class... Rest>
void AscendQuant(const TensorWithLine<int8_t>& dst, const LocalTensor<T>& src,
                 const Rest&... rest) {
  const auto quantise = [&](const auto& scale, const auto& offset, auto... given) {
    const std::array<int64_t, sizeof...(given) + 1> counts{src.GetSize(), given...};
    int64_t columns = counts.back();
    if constexpr (requires { scale.GetSize(); })
      columns = sizeof...(given) > 0 ? counts[counts.size() > 1] : scale.GetSize();
    const sim::Instruction at{"AscendQuant", dst.site};
    sim::require(columns > 0 && counts.back() % columns == 0,
                 "out of range: the count must be a multiple of the number of scales", at);
    sim::Routine call({src.simulated(), counts.back() / columns, columns, columns}, {4}, at);
    const auto in_half = [](const sim::Array& x) { return x.rounded(sim::Type::half); };
    const sim::Array scaled = in_half(call.read_like_main(src.simulated())) *
                              in_half(simulated_coefficients(call, scale, columns));
    call.write(dst.tensor,
               in_half(in_half(scaled) + in_half(simulated_coefficients(call, offset, columns))));
  };
  std::apply(quantise, after_scratch(rest...));
}

/// `m` rows of `n` elements, of which the first `calCount` are scaled.
struct DequantParams {
  uint32_t m;
  uint32_t n;
  uint32_t calCount;
};
enum class DeQuantMode : uint8_t { DEQUANT_WITH_SINGLE_ROW, DEQUANT_WITH_MULTI_ROW };

template <class T, class Scale>
void simulate_ascend_dequant(const LocalTensor<T>& dst, const LocalTensor<int32_t>& src,
                             const Scale& scale, DequantParams sizes, DeQuantMode mode,
                             sim::Site site) {
  constexpr uint32_t lanes = ONE_BLK_SIZE / sizeof(T);
  if (mode == DeQuantMode::DEQUANT_WITH_SINGLE_ROW && sizes.m == 1 && sizes.calCount > 0 &&
      sizes.calCount % lanes == 0 && sizes.n % sizes.calCount == 0)
    sizes = {sizes.n / sizes.calCount, sizes.calCount, sizes.calCount};
  sim::Routine call({src.simulated(), sizes.m, sizes.calCount, sizes.n}, {3},
                    {"AscendDequant", site});
  call.write(
      dst.simulated(),
      call.read_like_main(src.simulated()) * simulated_coefficients(call, scale, sizes.calCount),
      AlignUp(sizes.n, lanes));
}

// NOLINTBEGIN(bugprone-macro-parentheses)
#define WAVETILE_SIM_DEQUANT(...)                                                             \
  template <class T, class U, DeQuantMode Mode = DeQuantMode::DEQUANT_WITH_SINGLE_ROW>        \
  void AscendDequant(const LocalTensor<T>& dst, const LocalTensor<int32_t>& src, __VA_ARGS__, \
                     const DequantParams& sizes, sim::Site site = sim::Site()) {              \
    static_assert(!std::is_integral_v<decltype(scale)>,                                       \
                  "the simulator lacks one scale that is packed in a code");                  \
    simulate_ascend_dequant(dst, src, scale, sizes, Mode, site);                              \
  }
// NOLINTEND(bugprone-macro-parentheses)
WAVETILE_SIM_DEQUANT(const LocalTensor<U>& scale)
WAVETILE_SIM_DEQUANT(const LocalTensor<U>& scale, const LocalTensor<uint8_t>& /*scratch*/)
WAVETILE_SIM_DEQUANT(U scale)
WAVETILE_SIM_DEQUANT(U scale, const LocalTensor<uint8_t>& /*scratch*/)
#undef WAVETILE_SIM_DEQUANT

/// The sizes of the coefficients. If they are 0, the tensors' own sizes tell.
struct AntiQuantShapeInfo {
  uint32_t offsetHeight = 0;
  uint32_t offsetWidth = 0;
  uint32_t scaleHeight = 0;
  uint32_t scaleWidth = 0;
};

/// Reads a matrix of int8, or of int4, which has the first of each pair in a byte's lower half.
template <class In>
sim::Array simulated_small_integers(sim::Routine& call, const LocalTensor<In>& src) {
  sim::Array bytes = call.read_like_main(src.template ReinterpretCast<int8_t>().simulated());
  if (!std::is_same_v<In, int4b_t>) return bytes;
  return {bytes.rows(), 2 * bytes.columns(), [&](int64_t row, int64_t column) {
            const auto [byte, is_written] = bytes(row, column / 2);
            const int nibble = static_cast<int>(byte) >> (column % 2 * 4) & 15;
            return sim::Array::Element{nibble - (nibble < 8 ? 0.0 : 16.0), is_written};
          }};
}

/// `(src + offset) * scale`, for a matrix whose axis of `k` elements is the first, unless it is
/// transposed. Consecutive elements along that axis may share coefficients.
template <class In, class T, bool IsTransposed, class Offset, class Scale>
void simulate_anti_quant(const TensorWithLine<T>& dst, const LocalTensor<In>& src,
                         const Offset& offset, const Scale& scale, int64_t k,
                         const AntiQuantShapeInfo& shape = {}) {
  const sim::Instruction at{"AscendAntiQuant", dst.site};
  sim::require(k > 0 && src.GetSize() % k == 0, "out of range: k must divide the source's size",
               at);
  const int64_t others = src.GetSize() / k;
  const int64_t columns = IsTransposed ? k : others;
  const auto row_bytes = static_cast<int64_t>(simulated_bytes<In>(static_cast<uint64_t>(columns)));
  sim::Routine call({src.template ReinterpretCast<int8_t>().simulated(), src.GetSize() / columns,
                     row_bytes, row_bytes},
                    {4}, at);
  const sim::Array x = simulated_small_integers(call, src);
  const int64_t stated_groups = IsTransposed ? shape.scaleWidth : shape.scaleHeight;
  const auto for_each_element = [&](const auto& given) {
    int64_t groups = 1;
    if constexpr (requires { given.GetSize(); })
      groups = stated_groups > 0 ? stated_groups : std::max<int64_t>(given.GetSize() / others, 1);
    const sim::Array all = simulated_coefficients(call, given, groups * others);
    return sim::Array(x.rows(), columns, [&](int64_t row, int64_t column) {
      return all(0, IsTransposed ? row * groups + column * groups / k
                                 : row * groups / k * others + column);
    });
  };
  // half adds in half, and bfloat16 in float.
  const sim::Type sums = std::is_same_v<T, half> ? sim::Type::half : sim::Type::float32;
  const sim::Array shifted = (x + for_each_element(offset)).rounded(sums);
  call.write(dst.tensor, shifted * for_each_element(scale));
}

/// The rest are optional scratch, `k`, and optionally an AntiQuantShapeInfo.
template <class In, class T, bool IsTransposed, class Coefficients, class... Rest>
void AscendAntiQuant(const NonDeduced<TensorWithLine<T>>& dst, const LocalTensor<In>& src,
                     const Coefficients& offset, const Coefficients& scale, const Rest&... rest) {
  const auto with_sizes = [&](const auto&... sizes) {
    simulate_anti_quant<In, T, IsTransposed>(dst, src, offset, scale, sizes...);
  };
  std::apply(with_sizes, after_scratch(rest...));
}

/// Without an offset.
template <class In, class T, bool IsTransposed, class Scale>
void AscendAntiQuant(const NonDeduced<TensorWithLine<T>>& dst, const LocalTensor<In>& src,
                     const Scale& scale, const LocalTensor<uint8_t>& /*scratch*/, uint32_t k,
                     const AntiQuantShapeInfo& shape = {}) {
  simulate_anti_quant<In, T, IsTransposed>(dst, src, 0.0, scale, k, shape);
}

}  // namespace simulated
}  // namespace AscendC
