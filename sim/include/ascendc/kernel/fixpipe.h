// What takes a cube core's sums from L0C to GM or L1, and converts them on the way.
#pragma once

#include "ascendc/kernel/copy_nz.h"

inline namespace simulated_cann {
/// The forms with a V take a code for each column, and the others that scale take one for all.
enum QuantMode_t : uint8_t {
  NoQuant,
  F322F16,
  F322BF16,
  DEQF16,
  QF322B8_PRE,
  REQ8,
  VDEQF16,
  VQF322B8_PRE,
  VREQ8
};
}  // namespace simulated_cann

namespace AscendC {
inline namespace simulated {

using ::QuantMode_t;

constexpr bool simulated_has_vector_codes(QuantMode_t mode) { return mode >= VDEQF16; }
constexpr sim::Conversion simulated_conversion(QuantMode_t mode) {
  return static_cast<sim::Conversion>(simulated_has_vector_codes(mode) ? mode - VDEQF16 + DEQF16
                                                                       : +mode);
}

enum class CO2Layout : uint8_t { NZ, ROW_MAJOR };
struct FixpipeConfig {
  CO2Layout format;
  bool isToUB = false;
};
inline constexpr FixpipeConfig CFG_NZ{CO2Layout::NZ};
inline constexpr FixpipeConfig CFG_ROW_MAJOR{CO2Layout::ROW_MAJOR};

/// sim::request::Fixpipe gives the strides' units.
struct FixpipeParamsV220 {
  sim::Field nSize = 0;
  sim::Field mSize = 0;
  sim::Field srcStride = 0;
  uint32_t dstStride = 0;
  bool reluEn = false;
  QuantMode_t quantPre = NoQuant;
  uint64_t deqScalar = 0;
  sim::Field ndNum = 1;
  sim::Field srcNdStride = 0;
  sim::Field dstNdStride = 0;
  sim::Field unitFlag = 0;
  bool isChannelSplit = false;
};
using FixpipeParamsM300 = FixpipeParamsV220;

/// The DataCopy from L0C takes the rest from registers.
struct DataCopyCO12DstParams {
  sim::Field nSize = 0;
  sim::Field mSize = 0;
  uint32_t dstStride = 0;
  sim::Field srcStride = 0;
  QuantMode_t quantPre = NoQuant;
  sim::Field reluPre = 0;
  bool channelSplit = false;
  bool nz2ndEn = false;
  sim::Field unitFlag = 0;
  // Atlas A2 ignores these.
  sim::Field sid = 0;
  sim::Field clipReluPre = 0;
  sim::Field eltWiseOp = 0;
};

inline void SetFixpipeNz2ndFlag(uint16_t ndNum, uint16_t srcNdStride, uint16_t dstNdStride) {
  sim::cube_registers().nd_matrices = {ndNum, srcNdStride, dstNdStride};
}
inline void SetFixpipePreQuantFlag(uint64_t code) { sim::cube_registers().scalar_code = code; }

template <class T, bool SetsRelu = false>
void SetFixPipeConfig(const LocalTensor<T>& codes, bool clearsUnitFlags = false,
                      sim::Site site = sim::Site()) {
  sim::require(SetsRelu || codes.simulated().memory != sim::Memory::l1,
               "position: the codes must be copied from L1 to C2PIPE2GM first",
               {"SetFixPipeConfig", site});
  if (!SetsRelu) sim::cube_registers().vector_codes = codes.simulated();
  if (clearsUnitFlags) sim::request::ClearUnitFlags{}.execute();
}
template <class T>
void SetFixPipeConfig(const LocalTensor<T>& /*relu*/, const LocalTensor<T>& codes,
                      bool clearsUnitFlags = false, sim::Site site = sim::Site()) {
  SetFixPipeConfig(codes, clearsUnitFlags, site);
}

inline void simulate_copy_of_sums(const sim::Tensor& dst, const sim::Local& src,
                                  const DataCopyCO12DstParams& params, const sim::Instruction& at) {
  const sim::CubeRegisters& registers = sim::cube_registers();
  sim::request::Fixpipe::Codes codes;
  if (simulated_has_vector_codes(params.quantPre)) {
    if (registers.vector_codes) codes = *registers.vector_codes;
  } else if (registers.scalar_code) {
    codes = *registers.scalar_code;
  }
  sim::request::Fixpipe{.dst = dst,
                        .src = src,
                        .m = WAVETILE_SIM_FIELD(mSize, 16),
                        .n = WAVETILE_SIM_FIELD(nSize, 12),
                        .src_stride = WAVETILE_SIM_FIELD(srcStride, 16),
                        .dst_stride = params.dstStride,
                        .is_nd = params.nz2ndEn,
                        .matrices = registers.nd_matrices,
                        .conversion = simulated_conversion(params.quantPre),
                        .codes = codes,
                        .has_relu = params.reluPre != 0,
                        .splits_channels = params.channelSplit,
                        .unit_flag = params.unitFlag,
                        .at = at}
      .execute();
}

template <class T, class U, class Params, class = SimulatedOnlyFor<Params, DataCopyCO12DstParams>>
void DataCopy(const GlobalTensor<T>& dst, const LocalTensor<U>& src, const Params& params,
              sim::Site site = sim::Site()) {
  simulate_copy_of_sums(dst.simulated(), src.simulated(), params, {"DataCopy", site});
}
template <class T, class U>
void DataCopy(const LocalTensor<T>& dst, const LocalTensor<U>& src,
              const std::same_as<DataCopyCO12DstParams> auto& params,
              sim::Site site = sim::Site()) {
  simulate_copy_of_sums(dst.simulated(), src.simulated(), params, {"DataCopy", site});
}

/// Fixpipe sets those registers itself. It starts with a barrier, unless it goes to L1 unscaled.
inline void simulate_fixpipe(const sim::Tensor& dst, const sim::Local& src, const sim::Local* codes,
                             const FixpipeParamsV220& params, bool is_nd,
                             const sim::Instruction& at) {
  sim::CubeRegisters& registers = sim::cube_registers();
  if (is_nd && params.ndNum > 1) {
    registers.nd_matrices = {WAVETILE_SIM_FIELD(ndNum, 16), WAVETILE_SIM_FIELD(srcNdStride, 16),
                             WAVETILE_SIM_FIELD(dstNdStride, 16)};
  } else if (is_nd) {
    registers.nd_matrices = {WAVETILE_SIM_FIELD(ndNum, 16)};
  }
  if (params.quantPre >= DEQF16 && params.quantPre <= REQ8)
    registers.scalar_code = params.deqScalar;
  if (codes != nullptr) {
    sim::require(
        simulated_has_vector_codes(params.quantPre),
        "out of range: with a tensor of codes, it copies nothing unless quantPre takes them", at);
    registers.vector_codes = *codes;
  }
  if (codes != nullptr || std::holds_alternative<sim::Global>(dst))
    sim::request::PipeBarrier{sim::Pipe::fixpipe, at}.execute();
  simulate_copy_of_sums(
      dst, src,
      {params.nSize, params.mSize, params.dstStride, params.srcStride, params.quantPre,
       params.reluEn ? 1 : 0, params.isChannelSplit, is_nd, params.unitFlag},
      at);
}

// A result in L1 is NZ, whatever `Config` says.
#define WAVETILE_SIM_FIXPIPE(Destination, may_be_nd)                                           \
  template <class T, class U, const FixpipeConfig& Config = CFG_ROW_MAJOR>                     \
  void Fixpipe(const Destination<T>& dst, const LocalTensor<U>& src,                           \
               const FixpipeParamsV220& params, sim::Site site = sim::Site()) {                \
    simulate_fixpipe(dst.simulated(), src.simulated(), nullptr, params,                        \
                     (may_be_nd) && Config.format == CO2Layout::ROW_MAJOR, {"Fixpipe", site}); \
  }                                                                                            \
  template <class T, class U, const FixpipeConfig& Config = CFG_ROW_MAJOR>                     \
  void Fixpipe(const Destination<T>& dst, const LocalTensor<U>& src,                           \
               const LocalTensor<uint64_t>& codes, const FixpipeParamsV220& params,            \
               sim::Site site = sim::Site()) {                                                 \
    simulate_fixpipe(dst.simulated(), src.simulated(), &codes.simulated(), params,             \
                     (may_be_nd) && Config.format == CO2Layout::ROW_MAJOR, {"Fixpipe", site}); \
  }
WAVETILE_SIM_FIXPIPE(GlobalTensor, true)
WAVETILE_SIM_FIXPIPE(LocalTensor, false)
#undef WAVETILE_SIM_FIXPIPE

// The older form, which Matmul's callbacks use.

struct QuantParams {
  QuantMode_t quantPre = NoQuant;
  uint64_t deqScalar = 0;
};
struct Nz2NdParams {
  bool nz2ndEn = false;
  sim::Field ndNum = 1;
  sim::Field srcNdStride = 0;
  sim::Field dstNdStride = 0;
  sim::Field originalNSize = 0;
};
/// A burst is a strip of 16 columns, whose length counts data blocks in L0C. The strides are gaps,
/// in fractals of L0C and in data blocks of `dst`. For an ND result, `dstStride` is a row's pitch.
template <class Sum = int32_t>
struct FixpipeParams {
  sim::Field cburstNum = 1;
  sim::Field burstLen = 1;
  sim::Field srcStride = 0;
  uint32_t dstStride = 0;
  QuantParams quantParams{};
  bool reluEn = false;
  Nz2NdParams nz2ndParams{};
  sim::Field unitFlag = 0;
};

template <class T, class U>
FixpipeParamsV220 simulated_newer_form(const FixpipeParams<U>& params) {
  const Nz2NdParams& nd = params.nz2ndParams;
  const sim::Field rows = params.burstLen / 2;
  const auto strip_blocks =
      static_cast<uint32_t>(static_cast<size_t>(params.burstLen) * sizeof(T) / sizeof(U));
  return {nd.nz2ndEn ? nd.originalNSize : params.cburstNum * BLOCK_CUBE,
          rows,
          (params.srcStride + (rows + BLOCK_CUBE - 1) / BLOCK_CUBE) * BLOCK_CUBE,
          params.dstStride + (nd.nz2ndEn ? 0 : strip_blocks),
          params.reluEn,
          params.quantParams.quantPre,
          params.quantParams.deqScalar,
          nd.ndNum,
          nd.srcNdStride,
          nd.dstNdStride,
          params.unitFlag};
}

template <class T, class U, template <class> class Destination>
void Fixpipe(const Destination<T>& dst, const LocalTensor<U>& src, const FixpipeParams<U>& params,
             sim::Site site = sim::Site()) {
  simulate_fixpipe(dst.simulated(), src.simulated(), nullptr, simulated_newer_form<T>(params),
                   params.nz2ndParams.nz2ndEn, {"Fixpipe", site});
}
template <class T, class U, template <class> class Destination>
void Fixpipe(const Destination<T>& dst, const LocalTensor<U>& src,
             const LocalTensor<uint64_t>& codes, const FixpipeParams<U>& params,
             sim::Site site = sim::Site()) {
  simulate_fixpipe(dst.simulated(), src.simulated(), &codes.simulated(),
                   simulated_newer_form<T>(params), params.nz2ndParams.nz2ndEn, {"Fixpipe", site});
}

}  // namespace simulated
}  // namespace AscendC
