// The cube's product, from L0A and L0B into L0C.
#pragma once

#include "ascendc/kernel/copy_nz.h"

namespace AscendC {
inline namespace simulated {

struct MmadParams {
  MmadParams() = default;
  MmadParams(sim::Field rows, sim::Field columns, sim::Field terms, sim::Field flag,
             bool startsFromBias, bool startsFromZero)
      : m(rows),
        n(columns),
        k(terms),
        unitFlag(flag),
        cmatrixSource(startsFromBias),
        cmatrixInitVal(startsFromZero) {}
  /// An older chip's form.
  MmadParams(sim::Field rows, sim::Field columns, sim::Field terms, bool adds, int32_t /*offset*/,
             bool /*isSparse*/, bool /*isWinogradA*/, bool /*isWinogradB*/)
      : m(rows), n(columns), k(terms), isBias(adds) {}

  sim::Field m = 0;
  sim::Field n = 0;
  sim::Field k = 0;
  sim::Field unitFlag = 0;
  bool kDirectionAlign = false;  ///< A's rows of floats are padded to 16 terms, not 8.
  bool cmatrixSource = false;    ///< Unless C starts from 0, it starts from the bias table.
  bool cmatrixInitVal = true;    ///< C starts from 0.
  bool isBias = false;           ///< The older way to say that it does not.
  // Atlas A2 ignores these.
  int32_t fmOffset = 0;
  bool enSsparse = false;
  bool enWinogradA = false;
  bool enWinogradB = false;
};

inline sim::request::Mmad simulated_mmad(const sim::Local& c, const sim::Local& a,
                                         const sim::Local& b, const sim::Local* bias,
                                         const MmadParams& params, const sim::Instruction& at) {
  using Start = sim::request::Mmad::Start;
  const bool is_from_zero = params.cmatrixInitVal && (bias != nullptr || !params.isBias);
  const bool is_from_table =
      bias != nullptr ? bias->memory != sim::Memory::l0c : params.cmatrixSource;
  return {.c = c,
          .a = a,
          .b = b,
          .bias = bias,
          .m = WAVETILE_SIM_FIELD(m, 12),
          .n = WAVETILE_SIM_FIELD(n, 12),
          .k = WAVETILE_SIM_FIELD(k, 12),
          .start = is_from_zero    ? Start::zero
                   : is_from_table ? Start::bias
                                   : Start::sums,
          .unit_flag = params.unitFlag,
          .pads_k_to_16 = params.kDirectionAlign,
          .is_sparse = false,
          .at = at};
}

template <class T, class U, class S>
void Mmad(const LocalTensor<T>& dst, const LocalTensor<U>& fm, const LocalTensor<S>& filter,
          const MmadParams& params, sim::Site site = sim::Site()) {
  simulated_mmad(dst.simulated(), fm.simulated(), filter.simulated(), nullptr, params,
                 {"Mmad", site})
      .execute();
}

template <class T, class U, class S, class V>
void Mmad(const LocalTensor<T>& dst, const LocalTensor<U>& fm, const LocalTensor<S>& filter,
          const LocalTensor<V>& bias, const MmadParams& params, sim::Site site = sim::Site()) {
  simulated_mmad(dst.simulated(), fm.simulated(), filter.simulated(), &bias.simulated(), params,
                 {"Mmad", site})
      .execute();
}

template <class T = int32_t, class U = int8_t>
void MmadWithSparse(const LocalTensor<T>& dst, const LocalTensor<U>& fm,
                    const LocalTensor<U>& filter, const MmadParams& params,
                    sim::Site site = sim::Site()) {
  static_assert(std::is_same_v<T, int32_t> && std::is_same_v<U, int8_t>);
  sim::request::Mmad mmad = simulated_mmad(dst.simulated(), fm.simulated(), filter.simulated(),
                                           nullptr, params, {"MmadWithSparse", site});
  mmad.is_sparse = true;
  mmad.execute();
}

/// The type of the sums of such factors.
template <class T>
struct GetMmDstType {
  using Type =
      std::conditional_t<std::is_same_v<T, int8_t> || std::is_same_v<T, int4b_t>, int32_t, float>;
};

enum class HF32Mode : uint8_t { ENABLE, DISABLE };
enum class HF32TransMode : uint8_t { NEAREST_ZERO, NEAREST_EVEN };

inline void SetHF32Mode(bool isOn) { sim::cube_registers().hf32.is_on = isOn; }
inline void SetHF32Mode(HF32Mode mode) { SetHF32Mode(mode == HF32Mode::ENABLE); }
inline void SetHF32TransMode(bool isToZero) {
  sim::cube_registers().hf32.ties_go_to_zero = isToZero;
}
inline void SetHF32TransMode(HF32TransMode mode) {
  SetHF32TransMode(mode == HF32TransMode::NEAREST_ZERO);
}

// The order in which the cube makes C's fractals changes no result, and is not timed.
inline void SetMMRowMajor() {}
inline void SetMMColumnMajor() {}
inline void SetMMLayoutTransform(bool /*isRowMajor*/) {}

}  // namespace simulated
}  // namespace AscendC
