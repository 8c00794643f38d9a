// Changes of layout: padding a matrix's rows, blocking a tensor's channels, and copying slices.
#pragma once

#include "ascendc/kernel/copy.h"
#include "ascendc/kernel/maths.h"
#include "kernel_tiling/kernel_tiling.h"

namespace AscendC {
inline namespace simulated {

struct PadParams {
  uint16_t leftPad = 0;
  uint16_t rightPad = 0;
  int32_t padValue = 0;
};

/// The rest are perhaps scratch, and the tiling.
template <class T, class... Rest>
void Pad(const Exactly<Placed<T>>& dst, const LocalTensor<T>& src, const PadParams& padding,
         const Rest&... rest) {
  const PadTiling& tiling = simulated_last(rest...);
  const sim::Instruction at{"Pad", dst.site};
  const int64_t width = padding.leftPad + tiling.srcOriWidth + padding.rightPad;
  const int64_t pitch = AlignUp(tiling.srcWidth, ONE_BLK_SIZE / sizeof(T));
  sim::require(width <= pitch, "out of range: padding must end within a row's last block", at);
  sim::Routine call({src.simulated(), tiling.srcHeight, tiling.srcOriWidth, tiling.srcWidth}, {6},
                    at);
  const sim::Array x = call.like_main(src.simulated());
  const sim::Array padded(x.rows(), width, [&](int64_t row, int64_t column) {
    const int64_t place = column - padding.leftPad;
    return 0 <= place && place < x.columns() ? x(row, place)
                                             : sim::Array::Element{1.0 * padding.padValue};
  });
  call.write(dst.tensor, padded, pitch);
}

/// As on the device, `leftPad` has no effect.
struct UnPadParams {
  uint16_t leftPad = 0;
  uint16_t rightPad = 0;
};

template <class T, class... Rest>
void UnPad(const Exactly<Placed<T>>& dst, const LocalTensor<T>& src, const UnPadParams& padding,
           const Rest&... rest) {
  const UnPadTiling& tiling = simulated_last(rest...);
  const sim::Instruction at{"UnPad", dst.site};
  sim::require(simulated_bytes<T>(tiling.srcWidth) % ONE_BLK_SIZE == 0,
               "misaligned: each row must start on a multiple of 32 bytes", at);
  const int64_t width = int64_t{tiling.srcWidth} - padding.rightPad;
  sim::Routine call({src.simulated(), tiling.srcHeight, width, tiling.srcWidth}, {2}, at);
  call.write(dst.tensor, call.like_main(src.simulated()));
}

struct TransDataConfig {
  DataFormat srcFormat;
  DataFormat dstFormat;
};

template <class From, class To>
struct TransDataParams {
  From srcLayout;
  To dstLayout;
};

/// Between NCDHW, whose H times W is padded to whole blocks, and NDC1HWC0 or FRACTAL_Z_3D. Those
/// have 16 channels innermost, and are padded with zeros. The last argument has the layouts.
template <const TransDataConfig& Config, class T, class = void, class = void, class... Rest>
void TransData(const Exactly<Placed<T>>& dst, const LocalTensor<T>& src, const Rest&... rest) {
  constexpr bool is_from_plain = Config.srcFormat == DataFormat::NCDHW;
  constexpr DataFormat blocked = is_from_plain ? Config.dstFormat : Config.srcFormat;
  constexpr bool is_fractal = blocked == DataFormat::FRACTAL_Z_3D;
  static_assert(sizeof(T) == 2 && (is_fractal || blocked == DataFormat::NDC1HWC0));
  const auto& layouts = simulated_last(rest...);
  const auto size = std::apply(
      [](auto... each) { return std::array<int64_t, 5>{each...}; },
      std::get < is_from_plain ? 0
                               : 1 > (std::tie(layouts.srcLayout, layouts.dstLayout)).GetShape());
  constexpr int64_t side = 16;
  const int64_t planes = size[0] * size[1] * size[2];
  const int64_t area = size[3] * size[4];
  const int64_t groups = DivCeil(size[1], side);
  const int64_t images = is_fractal ? DivCeil(size[0], side) * side : size[0];
  const int64_t pitch = DivCeil(area, side) * side;
  const int64_t blocks = images * size[2] * groups * area;
  // For each blocked element, its place in NCDHW, or -1.
  std::vector<int64_t> plain_of(static_cast<size_t>(blocks * side), -1);
  const auto blocked_of = [&](int64_t plane, int64_t pixel) {
    const int64_t image = plane / size[2] / size[1];
    const int64_t channel = plane / size[2] % size[1];
    const int64_t inner = (plane % size[2] * groups + channel / side) * area + pixel;
    return (is_fractal ? inner * images + image : image * (blocks / images) + inner) * side +
           channel % side;
  };
  for (int64_t i = 0; i < planes * area; ++i)
    plain_of[static_cast<size_t>(blocked_of(i / area, i % area))] = i;

  const sim::Matrix source = is_from_plain
                                 ? sim::Matrix{src.simulated(), planes, area, pitch}
                                 : sim::Matrix{src.simulated(), 1, blocks * side, blocks * side};
  sim::Routine call(source, {4}, {"TransData", dst.site});
  const sim::Array x = call.read(source);
  if (!is_from_plain) {
    const auto element = [&](int64_t plane, int64_t pixel) {
      return x(0, blocked_of(plane, pixel));
    };
    return call.write(dst.tensor, {planes, area, element}, pitch);
  }
  call.write(dst.tensor, {1, blocks * side, [&](int64_t /*row*/, int64_t place) {
                            const int64_t i = plain_of[static_cast<size_t>(place)];
                            return i < 0 ? sim::Array::Element{} : x(i / area, i % area);
                          }});
}

/// One axis, the innermost first: from `startIndex` to `endIndex`, bursts with `stride` elements
/// between them. On the innermost, a burst's length counts 32-byte blocks.
struct SliceInfo {
  uint32_t startIndex = 0;
  uint32_t endIndex = ONE_BLK_SIZE - 1;
  uint32_t stride = 0;
  uint32_t burstLen = ONE_BLK_SIZE;
  uint32_t shapeValue = 0;
};

/// Where each of the innermost axis's bursts starts, in elements.
template <class T>
std::vector<uint32_t> simulated_bursts(const SliceInfo* axes, uint32_t rank, const ShapeInfo& shape,
                                       const sim::Instruction& at) {
  sim::require(0 < rank && rank <= K_MAX_DIM, "out of range: it takes from 1 to 8 axes", at);
  std::vector<uint32_t> starts{0};
  for (uint32_t axis = 0, pitch = 1; axis < rank; ++axis) {
    const auto [first, last, gap, burst, size] = axes[axis];
    const uint32_t length = axis == 0 ? burst * ONE_BLK_SIZE / sizeof(T) : burst;
    sim::require(length > 0, "out of range: a burst is empty", at);
    const std::vector<uint32_t> inner = std::exchange(starts, {});
    for (uint32_t index = first; index <= last; ++index) {
      if ((index - first) % (length + gap) >= (axis == 0 ? 1 : length)) continue;
      for (const uint32_t start : inner) starts.push_back(index * pitch + start);
    }
    pitch *= size > 0 ? size : shape.shape[axis];
  }
  return starts;
}

// NOLINTBEGIN(bugprone-macro-parentheses)
#define WAVETILE_SIM_SLICES(To, From)                                                        \
  template <class T>                                                                         \
  void DataCopy(const To<T>& dst, const From<T>& src, const SliceInfo* dstAxes,              \
                const SliceInfo* srcAxes, uint32_t rank = 1, sim::Site site = sim::Site()) { \
    const sim::Instruction at{"DataCopy", site};                                             \
    const auto to = simulated_bursts<T>(dstAxes, rank, dst.GetShapeInfo(), at);              \
    const auto from = simulated_bursts<T>(srcAxes, rank, src.GetShapeInfo(), at);            \
    sim::require(to.size() == from.size() && dstAxes->burstLen == srcAxes->burstLen,         \
                 "out of range: the two slices must have the same bursts", at);              \
    for (size_t i = 0; i < to.size(); ++i)                                                   \
      DataCopy(dst[to[i]], src[from[i]], srcAxes->burstLen* ONE_BLK_SIZE / sizeof(T), site); \
  }
// NOLINTEND(bugprone-macro-parentheses)
WAVETILE_SIM_SLICES(LocalTensor, GlobalTensor)
WAVETILE_SIM_SLICES(GlobalTensor, LocalTensor)
#undef WAVETILE_SIM_SLICES

}  // namespace simulated
}  // namespace AscendC
