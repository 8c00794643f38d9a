// Changes of layout: padding a matrix's rows, blocking a tensor's channels, and copying slices.
#pragma once

#include "ascendc/kernel/copy.h"
#include "ascendc/kernel/maths.h"
#include "ascendc/kernel/transpose.h"
#include "kernel_tiling/kernel_tiling.h"

namespace AscendC {
inline namespace simulated {

struct PadParams {
  uint16_t leftPad = 0;
  uint16_t rightPad = 0;
  int32_t padValue = 0;
};

/// The rest are optional scratch, and the tiling.
template <class T, class... Rest>
void Pad(const NonDeduced<TensorWithLine<T>>& dst, const LocalTensor<T>& src,
         const PadParams& padding, const Rest&... rest) {
  const PadTiling& tiling = simulated_last(rest...);
  const sim::Instruction at{"Pad", dst.site};
  const int64_t width = padding.leftPad + tiling.srcOriWidth + padding.rightPad;
  const int64_t pitch = AlignUp(tiling.srcWidth, ONE_BLK_SIZE / sizeof(T));
  sim::require(width <= pitch, "out of range: padding must end within a row's last block", at);
  sim::Routine call({src.simulated(), tiling.srcHeight, tiling.srcOriWidth, tiling.srcWidth}, {6},
                    at);
  const sim::Array x = call.read_like_main(src.simulated());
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
void UnPad(const NonDeduced<TensorWithLine<T>>& dst, const LocalTensor<T>& src,
           const UnPadParams& padding, const Rest&... rest) {
  const UnPadTiling& tiling = simulated_last(rest...);
  const sim::Instruction at{"UnPad", dst.site};
  sim::require(simulated_bytes<T>(tiling.srcWidth) % ONE_BLK_SIZE == 0,
               "misaligned: each row must start on a multiple of 32 bytes", at);
  const int64_t width = int64_t{tiling.srcWidth} - padding.rightPad;
  sim::Routine call({src.simulated(), tiling.srcHeight, width, tiling.srcWidth}, {2}, at);
  call.write(dst.tensor, call.read_like_main(src.simulated()));
}

/// Where one element lies before and after.
struct SimulatedMove {
  int64_t from;
  int64_t to;
};

/// Makes `count` moves, into `size` elements. Those that no move reaches become `filler`.
inline void simulate_moves(const sim::Local& dst, int64_t size, const sim::Local& src,
                           int64_t count, const std::function<SimulatedMove(int64_t)>& move,
                           sim::Array::Element filler, const sim::Instruction& at) {
  std::vector<int64_t> sources(static_cast<size_t>(size), -1);
  for (int64_t i = 0; i < count; ++i) {
    const auto [from, to] = move(i);
    sources[static_cast<size_t>(to)] = from;
  }
  const int64_t reach = count > 0 ? std::ranges::max(sources) + 1 : 0;
  sim::Routine call({src, 1, reach, reach}, {4}, at);
  const sim::Array x = call.read_like_main(src);
  call.write(dst, {1, size, [&](int64_t /*row*/, int64_t place) {
                     const int64_t from = sources[static_cast<size_t>(place)];
                     return from < 0 ? filler : x(0, from);
                   }});
}

constexpr int64_t simulated_fractals(int64_t size) {
  return DivCeil(size, BLOCK_CUBE) * BLOCK_CUBE;
}

/// Between attention's layouts, whose axes are the batch, heads, the sequence and a head's
/// features.
template <class T>
void Transpose(const LocalTensor<T>& dst, const LocalTensor<T>& src, TransposeType type,
               const ConfusionTransposeTiling& tiling, sim::Site site = sim::Site()) {
  using enum TransposeType;
  const sim::Instruction at{"Transpose", site};
  if (type == TRANSPOSE_ND2ND_ONLY)
    return sim::request::Transpose{dst.simulated(), src.simulated(), 1,
                                   tiling.param1,   tiling.param2,   at}
        .execute();
  const int64_t heads = tiling.param2;
  const int64_t steps = tiling.param3;
  const int64_t features = tiling.param4;
  sim::require(type >= TRANSPOSE_NZ2ND_0213 && steps % BLOCK_CUBE == 0,
               "out of range: it needs one of its seven types, and S a multiple of 16", at);
  const int64_t pitch = simulated_fractals(features);
  const int64_t width = simulated_fractals(heads * features);
  const auto nz = [](int64_t row, int64_t column, int64_t rows) {
    return (column / BLOCK_CUBE * rows + row) * BLOCK_CUBE + column % BLOCK_CUBE;
  };
  const auto move = [&](int64_t i) -> SimulatedMove {
    const int64_t feature = i % features;
    const int64_t step = i / features % steps;
    const int64_t head = i / features / steps % heads;
    const int64_t batch = i / features / steps / heads;
    const int64_t split = (batch * heads + head) * steps * pitch + nz(step, feature, steps);
    const int64_t merged = batch * steps * width + nz(step, head * features + feature, steps);
    const int64_t token = batch * steps + step;
    const int64_t rows = simulated_fractals(heads);
    switch (type) {
      case TRANSPOSE_NZ2ND_0213: return {split, (token * heads + head) * pitch + feature};
      case TRANSPOSE_NZ2NZ_0213: return {split, token * rows * pitch + nz(head, feature, rows)};
      case TRANSPOSE_NZ2NZ_012_WITH_N: return {merged, split};
      case TRANSPOSE_NZ2ND_012_WITH_N: return {merged, i / features * pitch + feature};
      case TRANSPOSE_NZ2ND_012_WITHOUT_N: return {split, token * width + head * features + feature};
      default: return {split, merged};
    }
  };
  const int64_t count = tiling.param1 * heads * steps * features;
  // In each of these layouts, the last element goes furthest.
  simulate_moves(dst.simulated(), count > 0 ? move(count - 1).to + 1 : 0, src.simulated(), count,
                 move, {0, false}, at);
}

template <class T>
void Transpose(const LocalTensor<T>& dst, const LocalTensor<T>& src,
               const LocalTensor<uint8_t>& /*scratch*/, TransposeType type,
               const ConfusionTransposeTiling& tiling, sim::Site site = sim::Site()) {
  Transpose(dst, src, type, tiling, site);
}

/// The older name of those two.
template <class T>
void ConfusionTranspose(const LocalTensor<T>& dst, const LocalTensor<T>& src, TransposeType type,
                        const ConfusionTransposeTiling& tiling, sim::Site site = sim::Site()) {
  Transpose(dst, src, type, tiling, site);
}
template <class T>
void ConfusionTranspose(const LocalTensor<T>& dst, const LocalTensor<T>& src,
                        const LocalTensor<uint8_t>& /*scratch*/, TransposeType type,
                        const ConfusionTransposeTiling& tiling, sim::Site site = sim::Site()) {
  Transpose(dst, src, type, tiling, site);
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
void TransData(const NonDeduced<TensorWithLine<T>>& dst, const LocalTensor<T>& src,
               const Rest&... rest) {
  constexpr bool is_from_plain = Config.srcFormat == DataFormat::NCDHW;
  constexpr DataFormat blocked = is_from_plain ? Config.dstFormat : Config.srcFormat;
  constexpr bool is_fractal = blocked == DataFormat::FRACTAL_Z_3D;
  static_assert(sizeof(T) == 2 && (is_fractal || blocked == DataFormat::NDC1HWC0));
  const auto& layouts = simulated_last(rest...);
  const auto size = std::apply(
      [](auto... each) { return std::array<int64_t, 5>{each...}; },
      std::get < is_from_plain ? 0
                               : 1 > (std::tie(layouts.srcLayout, layouts.dstLayout)).GetShape());
  const int64_t planes = size[0] * size[1] * size[2];
  const int64_t area = size[3] * size[4];
  const int64_t groups = DivCeil(size[1], BLOCK_CUBE);
  const int64_t images = is_fractal ? simulated_fractals(size[0]) : size[0];
  const int64_t blocks = size[2] * groups * area;  // Of each image.
  const auto move = [&](int64_t i) {
    const int64_t plane = i / area;
    const int64_t image = plane / size[2] / size[1];
    const int64_t channel = plane / size[2] % size[1];
    const int64_t block = (plane % size[2] * groups + channel / BLOCK_CUBE) * area + i % area;
    const int64_t plain = plane * simulated_fractals(area) + i % area;
    const int64_t other =
        (is_fractal ? block * images + image : image * blocks + block) * BLOCK_CUBE +
        channel % BLOCK_CUBE;
    return is_from_plain ? SimulatedMove{plain, other} : SimulatedMove{other, plain};
  };
  simulate_moves(dst.tensor,
                 is_from_plain ? images * blocks * BLOCK_CUBE : planes * simulated_fractals(area),
                 src.simulated(), planes * area, move, {0, is_from_plain}, {"TransData", dst.site});
}

/// One axis of a slice, in a list that has the innermost first. From `startIndex` to `endIndex`, it
/// takes bursts with `stride` elements between them. The innermost's `burstLen` counts data blocks.
struct SliceInfo {
  uint32_t startIndex = 0;
  uint32_t endIndex = ONE_BLK_SIZE - 1;
  uint32_t stride = 0;
  uint32_t burstLen = ONE_BLK_SIZE;
  uint32_t shapeValue = 0;
};

/// Returns where each of the innermost axis's bursts starts, in elements.
template <class T>
std::vector<uint32_t> simulated_bursts(const SliceInfo* axes, uint32_t rank, const ShapeInfo& shape,
                                       const sim::Instruction& at) {
  sim::require(0 < rank && rank <= K_MAX_DIM, "out of range: it takes from 1 to 8 axes", at);
  std::vector<uint32_t> starts{0};
  for (uint32_t axis = 0, pitch = 1; axis < rank; ++axis) {
    const auto [first, last, gap, burst, size] = axes[axis];
    const uint32_t length = axis == 0 ? burst * (ONE_BLK_SIZE / uint32_t{sizeof(T)}) : burst;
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
#define WAVETILE_SIM_SLICES(To, From)                                                            \
  template <class T>                                                                             \
  void DataCopy(const To<T>& dst, const From<T>& src, const SliceInfo* dstAxes,                  \
                const SliceInfo* srcAxes, uint32_t rank = 1, sim::Site site = sim::Site()) {     \
    const sim::Instruction at{"DataCopy", site};                                                 \
    const auto to = simulated_bursts<T>(dstAxes, rank, dst.GetShapeInfo(), at);                  \
    const auto from = simulated_bursts<T>(srcAxes, rank, src.GetShapeInfo(), at);                \
    sim::require(to.size() == from.size() && dstAxes->burstLen == srcAxes->burstLen,             \
                 "out of range: the two slices must have the same bursts", at);                  \
    for (size_t i = 0; i < to.size(); ++i)                                                       \
      DataCopy(dst[to[i]], src[from[i]], ONE_BLK_SIZE / uint32_t{sizeof(T)} * srcAxes->burstLen, \
               site);                                                                            \
  }
// NOLINTEND(bugprone-macro-parentheses)
WAVETILE_SIM_SLICES(LocalTensor, GlobalTensor)
WAVETILE_SIM_SLICES(GlobalTensor, LocalTensor)
#undef WAVETILE_SIM_SLICES

}  // namespace simulated
}  // namespace AscendC
