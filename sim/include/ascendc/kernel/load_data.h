// What takes a cube core's factors from L1 to L0A and L0B.
#pragma once

#include "ascendc/kernel/copy_nz.h"

namespace AscendC {
inline namespace simulated {

/// Places, strides and gaps count fractals of 512 bytes.
struct LoadData2DParams {
  sim::Field startIndex = 0;
  sim::Field repeatTimes = 0;
  sim::Field srcStride = 0;
  sim::Field sid = 0;
  sim::Field dstGap = 0;
  bool ifTranspose = false;
  sim::Field addrMode = 0;  ///< From GM to L1, 1 goes backwards.
};
using LoadData2dParams = LoadData2DParams;

/// In the source, they count squares: one fractal of 16 bits, two of 8 or 32, or four of 4.
struct LoadData2dTransposeParams {
  sim::Field startIndex = 0;
  sim::Field repeatTimes = 0;
  sim::Field srcStride = 0;
  sim::Field dstGap = 0;
  sim::Field dstFracGap = 0;
  sim::Field addrMode = 0;
};

/// A stride or a gap that is never taken may wrap.
template <class Params>
sim::request::LoadData simulated_load(const sim::Local& dst, const sim::Tensor& src,
                                      const Params& params,
                                      sim::request::LoadData::Transpose transpose,
                                      const sim::Instruction& at) {
  const int64_t repeats = WAVETILE_SIM_FIELD(repeatTimes, 8);
  const int64_t direction = params.addrMode != 0 && dst.memory == sim::Memory::l1 ? -1 : 1;
  return {.dst = dst,
          .src = src,
          .first = WAVETILE_SIM_FIELD(startIndex, 16),
          .repeats = repeats,
          .src_stride = repeats > 1 ? direction * WAVETILE_SIM_FIELD(srcStride, 16) : 0,
          .dst_gap = repeats > 1 ? WAVETILE_SIM_FIELD(dstGap, 16) : 0,
          .transpose = transpose,
          .dst_fractal_gap = 0,
          .at = at};
}

template <class T>
void LoadData(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LoadData2DParams& params,
              sim::Site site = sim::Site()) {
  using enum sim::request::LoadData::Transpose;
  simulated_load(dst.simulated(), src.simulated(), params, params.ifTranspose ? fractals : none,
                 {"LoadData", site})
      .execute();
}

/// It cannot transpose, and ignores `ifTranspose`.
template <class T>
void LoadData(const LocalTensor<T>& dst, const GlobalTensor<T>& src, const LoadData2DParams& params,
              sim::Site site = sim::Site()) {
  simulated_load(dst.simulated(), src.simulated(), params, {}, {"LoadData", site}).execute();
}

template <class T>
void LoadDataWithTranspose(const LocalTensor<T>& dst, const LocalTensor<T>& src,
                           const LoadData2dTransposeParams& params, sim::Site site = sim::Site()) {
  const sim::Instruction at{"LoadDataWithTranspose", site};
  sim::request::LoadData load = simulated_load(dst.simulated(), src.simulated(), params,
                                               sim::request::LoadData::Transpose::squares, at);
  if (sizeof(T) != 2) load.dst_fractal_gap = WAVETILE_SIM_FIELD(dstFracGap, 16);
  load.execute();
}

/// A later chip's form. The library has its name on Atlas A2 too, where it loads nothing.
struct LoadData2DParamsV2 {
  uint32_t mStartPosition = 0;
  uint32_t kStartPosition = 0;
  sim::Field mStep = 0;
  sim::Field kStep = 0;
  int32_t srcStride = 0;
  sim::Field dstStride = 0;
  bool ifTranspose = false;
  sim::Field sid = 0;
};
template <class T, template <class> class Source>
void LoadData(const LocalTensor<T>& /*dst*/, const Source<T>& /*src*/,
              const std::same_as<LoadData2DParamsV2> auto& /*params*/,
              sim::Site site = sim::Site()) {
  sim::require(false, "Atlas A2 and A3 load nothing with LoadData2DParamsV2", {"LoadData", site});
}

template <class T = int8_t, class U = uint8_t>
void LoadDataWithSparse(const LocalTensor<T>& dst, const LocalTensor<T>& src,
                        const LocalTensor<U>& idx, const LoadData2DParams& params,
                        sim::Site site = sim::Site()) {
  static_assert(std::is_same_v<T, int8_t> && std::is_same_v<U, uint8_t>);
  const sim::Instruction at{"LoadDataWithSparse", site};
  sim::request::LoadDataWithSparse{dst.simulated(),
                                   src.simulated(),
                                   idx.simulated(),
                                   WAVETILE_SIM_FIELD(startIndex, 16),
                                   WAVETILE_SIM_FIELD(repeatTimes, 8),
                                   at}
      .execute();
}

// The form for convolutions, which kernels also use for plain matrices.

enum class FmatrixMode : uint8_t { FMATRIX_LEFT, FMATRIX_RIGHT };

/// `padList` has the padding on the left, the right, the top and the bottom.
inline void SetFmatrix(uint16_t l1H, uint16_t l1W, const uint8_t padList[PAD_SIZE],
                       const FmatrixMode& mode) {
  sim::cube_registers().feature_maps.at(static_cast<size_t>(mode)) = {
      l1H, l1W, {padList[0], padList[1], padList[2], padList[3]}};
}

template <class T>
void SetLoadDataPaddingValue(T value) {
  std::memcpy(&sim::cube_registers().padding_value, &value, sizeof value);
}

// The library's own names for those two, which CATLASS and operators call too.
inline void Load3DSetFMatrixCal(uint16_t l1H, uint16_t l1W, const uint8_t padList[PAD_SIZE]) {
  SetFmatrix(l1H, l1W, padList, FmatrixMode::FMATRIX_LEFT);
}
inline void Load3DSetFMatrixBCal(uint16_t l1H, uint16_t l1W, const uint8_t padList[PAD_SIZE]) {
  SetFmatrix(l1H, l1W, padList, FmatrixMode::FMATRIX_RIGHT);
}
template <class T>
void Load3DSetPaddingCal(T value) {
  SetLoadDataPaddingValue(value);
}

inline void SetLoadDataBoundary(uint32_t bytes) { sim::cube_registers().l1_boundary = bytes; }

struct LoadDataRepeatParam {
  uint16_t repeatStride = 0;
  uint8_t repeatTime = 1;
  uint8_t repeatMode = 0;  ///< 0 repeats along M, and 1 along K.
};
inline void SetLoadDataRepeat(const LoadDataRepeatParam& params) {
  sim::cube_registers().repeat = {params.repeatStride, params.repeatTime, params.repeatMode != 0};
}

/// Whether LoadData sets those two registers from its parameters.
struct IsResetLoad3dConfig {
  bool isSetFMatrix = true;
  bool isSetPadding = true;
};
inline constexpr IsResetLoad3dConfig IS_RESER_LOAD3D_DEFAULT_CONFIG;

template <class T>
struct LoadData3DParamsV2 {
  LoadData3DParamsV2() = default;
  LoadData3DParamsV2(const uint8_t pads[PAD_SIZE], sim::Field height, sim::Field width,
                     sim::Field channels, sim::Field columns, sim::Field rows,
                     sim::Field firstColumn, sim::Field firstRow, sim::Field strideAcross,
                     sim::Field strideDown, sim::Field filterAcross, sim::Field filterDown,
                     sim::Field dilationAcross, sim::Field dilationDown, bool transposes,
                     bool hasSmallK, T pad, bool isWider = false, bool isHigher = false,
                     bool usesRightMap = false)
      : padList{pads[0], pads[1], pads[2], pads[3]},
        l1H(height),
        l1W(width),
        channelSize(channels),
        kExtension(columns),
        mExtension(rows),
        kStartPt(firstColumn),
        mStartPt(firstRow),
        strideW(strideAcross),
        strideH(strideDown),
        filterW(filterAcross),
        filterH(filterDown),
        dilationFilterW(dilationAcross),
        dilationFilterH(dilationDown),
        enTranspose(transposes),
        enSmallK(hasSmallK),
        padValue(pad),
        filterSizeW(isWider),
        filterSizeH(isHigher),
        fMatrixCtrl(usesRightMap) {}

  uint8_t padList[PAD_SIZE] = {};
  sim::Field l1H = 0;
  sim::Field l1W = 0;
  sim::Field channelSize = 0;
  sim::Field kExtension = 0;
  sim::Field mExtension = 0;
  sim::Field kStartPt = 0;
  sim::Field mStartPt = 0;
  sim::Field strideW = 1;
  sim::Field strideH = 1;
  sim::Field filterW = 1;
  sim::Field filterH = 1;
  sim::Field dilationFilterW = 1;
  sim::Field dilationFilterH = 1;
  bool enTranspose = false;
  bool enSmallK = false;
  T padValue{};
  bool filterSizeW = false;  ///< These two add 256 to the filter's size.
  bool filterSizeH = false;
  bool fMatrixCtrl = false;
};

/// The same, packed. The feature map and the padding's value come from their registers.
struct LoadData3DParamsV2Pro {
  sim::Field channelSize = 0;
  bool enTranspose = false;
  bool enSmallK = false;
  bool filterSizeW = false;
  bool filterSizeH = false;
  bool fMatrixCtrl = false;
  uint64_t extConfig = 0;                  ///< From kExtension to mStartPt, 16 bits each.
  uint64_t filterConfig = 0x010101010101;  ///< From strideW to dilationFilterH, 8 bits each.
};

template <class T, IsResetLoad3dConfig Config = IS_RESER_LOAD3D_DEFAULT_CONFIG, class U = T>
void LoadData(const LocalTensor<T>& dst, const LocalTensor<T>& src,
              const LoadData3DParamsV2<U>& params, sim::Site site = sim::Site()) {
  static_assert(std::is_same_v<T, U>);
  const sim::Instruction at{"LoadData", site};
  if constexpr (Config.isSetFMatrix) {
    SetFmatrix(static_cast<uint16_t>(WAVETILE_SIM_FIELD(l1H, 16)),
               static_cast<uint16_t>(WAVETILE_SIM_FIELD(l1W, 16)), params.padList,
               FmatrixMode::FMATRIX_LEFT);
  }
  if constexpr (Config.isSetPadding) SetLoadDataPaddingValue(params.padValue);
  sim::request::LoadData3D{
      .dst = dst.simulated(),
      .src = src.simulated(),
      .uses_right_map = params.fMatrixCtrl,
      .channels = WAVETILE_SIM_FIELD(channelSize, 16),
      .down = {WAVETILE_SIM_FIELD(filterH, 8) + (params.filterSizeH ? 256 : 0),
               WAVETILE_SIM_FIELD(strideH, 6), WAVETILE_SIM_FIELD(dilationFilterH, 8)},
      .across = {WAVETILE_SIM_FIELD(filterW, 8) + (params.filterSizeW ? 256 : 0),
                 WAVETILE_SIM_FIELD(strideW, 6), WAVETILE_SIM_FIELD(dilationFilterW, 8)},
      .first_row = WAVETILE_SIM_FIELD(mStartPt, 16),
      .rows = WAVETILE_SIM_FIELD(mExtension, 16),
      .first_column = WAVETILE_SIM_FIELD(kStartPt, 16),
      .columns = WAVETILE_SIM_FIELD(kExtension, 16),
      .transposes = params.enTranspose,
      .at = at}
      .execute();
}

inline constexpr IsResetLoad3dConfig simulated_registers_as_set{false, false};

template <class T, class Params, class = SimulatedOnlyFor<Params, LoadData3DParamsV2Pro>>
void LoadData(const LocalTensor<T>& dst, const LocalTensor<T>& src, const Params& params,
              sim::Site site = sim::Site()) {
  const auto extent = [&](unsigned index) {
    return static_cast<uint16_t>(params.extConfig >> 16 * index);
  };
  const auto filter = [&](unsigned index) {
    return static_cast<uint8_t>(params.filterConfig >> 8 * index);
  };
  constexpr uint8_t no_padding[PAD_SIZE] = {};
  const LoadData3DParamsV2<T> unpacked(
      no_padding, 0, 0, params.channelSize, extent(0), extent(1), extent(2), extent(3), filter(0),
      filter(1), filter(2), filter(3), filter(4), filter(5), params.enTranspose, params.enSmallK,
      {}, params.filterSizeW, params.filterSizeH, params.fMatrixCtrl);
  LoadData<T, simulated_registers_as_set>(dst, src, unpacked, site);
}

/// Blocks and gaps count 32 bytes in L1, and 512 in L0A and L0B.
template <class T>
struct InitConstValueParams {
  InitConstValueParams() = default;
  InitConstValueParams(sim::Field repeats, sim::Field blocks, sim::Field gap, T value)
      : repeatTimes(repeats), blockNum(blocks), dstGap(gap), initValue(value) {}
  InitConstValueParams(sim::Field repeats, T value) : repeatTimes(repeats), initValue(value) {}

  sim::Field repeatTimes = 0;
  sim::Field blockNum = 0;
  sim::Field dstGap = 0;
  T initValue{};
};

template <class T>
void Fill(const LocalTensor<T>& dst, const InitConstValueParams<std::type_identity_t<T>>& params,
          sim::Site site = sim::Site()) {
  const sim::Instruction at{"Fill", site};
  sim::request::FillCubeMemory{dst.simulated(),
                               &params.initValue,
                               WAVETILE_SIM_FIELD(repeatTimes, 15),
                               WAVETILE_SIM_FIELD(blockNum, 15),
                               params.repeatTimes > 1 ? WAVETILE_SIM_FIELD(dstGap, 15) : 0,
                               at}
      .execute();
}
template <class T>
void InitConstValue(const LocalTensor<T>& dst,
                    const InitConstValueParams<std::type_identity_t<T>>& params,
                    sim::Site site = sim::Site()) {
  Fill(dst, params, site);
}

}  // namespace simulated
}  // namespace AscendC
