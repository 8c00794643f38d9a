// The Matmul high-level API, for ND factors in GM and a float result in UB.
#pragma once

#include "kernel_operator.h"
#include "wavetile/sim/cube.h"

inline namespace simulated_cann {

enum class CubeFormat : uint8_t { ND };

struct MatmulConfig {
  bool intrinsicsCheck;  ///< Needed for rows of more than 65535 elements.
};

constexpr MatmulConfig GetNormalConfig(bool intrinsicsLimit = false) { return {intrinsicsLimit}; }
inline constexpr MatmulConfig CFG_NORM = GetNormalConfig();

}  // namespace simulated_cann

namespace AscendC {
inline namespace simulated {

template <TPosition Position, CubeFormat, class Element, bool MayTranspose = false>
struct MatmulType {
  using T = Element;
  static constexpr TPosition pos = Position;
  static constexpr bool isTrans = MayTranspose;
};

template <class A, class B, class C, class Bias = C, const MatmulConfig& Config = CFG_NORM>
class Matmul {
  using Factor = typename A::T;
  static_assert(A::pos == TPosition::GM && B::pos == TPosition::GM && C::pos == TPosition::VECIN);
  static_assert(std::is_same_v<Factor, typename B::T>);
  static_assert(std::is_same_v<Factor, half> || std::is_same_v<Factor, bfloat16_t> ||
                std::is_same_v<Factor, float>);
  static_assert(std::is_same_v<typename C::T, float> && std::is_same_v<typename Bias::T, float>);

 public:
  void SetTensorA(const GlobalTensor<Factor>& a, bool isTransposeA = false,
                  sim::Site site = sim::Site()) {
    cube_.set_a(a.simulated(), isTransposeA, {"SetTensorA", site});
  }
  void SetTensorB(const GlobalTensor<Factor>& b, bool isTransposeB = false,
                  sim::Site site = sim::Site()) {
    cube_.set_b(b.simulated(), isTransposeB, {"SetTensorB", site});
  }
  void SetBias(const GlobalTensor<float>& bias, sim::Site site = sim::Site()) {
    cube_.set_bias(bias.simulated(), {"SetBias", site});
  }
  void DisableBias(sim::Site site = sim::Site()) { cube_.set_bias({}, {"DisableBias", site}); }
  void SetTail(int m = -1, int n = -1, int k = -1, sim::Site site = sim::Site()) {
    cube_.set_tail(m, n, k, {"SetTail", site});
  }

  template <bool Sync = true>
  bool Iterate(sim::Site site = sim::Site()) {
    static_assert(Sync);
    return cube_.iterate({"Iterate", site});
  }
  /// A sequential write packs the tile at its own width, which in a tail is not baseN.
  template <bool Sync = true>
  void GetTensorC(const LocalTensor<float>& c, uint8_t enAtomic = 0, bool enSequentialWrite = false,
                  sim::Site site = sim::Site()) {
    static_assert(Sync);
    sim::require(enAtomic == 0, "out of range: atomic writes need C in GM", {"GetTensorC", site});
    cube_.fetch(c.simulated(), enSequentialWrite, {"GetTensorC", site});
  }
  void End() { cube_.end(); }

  sim::Cube& simulated() { return cube_; }

 private:
  sim::Cube cube_{{sim::type_of<Factor>(), A::isTrans, B::isTrans, Config.intrinsicsCheck}};
};

}  // namespace simulated
}  // namespace AscendC

namespace matmul = AscendC;

#define REGIST_MATMUL_OBJ(pipe, workspace, object, tiling) \
  (void)(pipe), (void)(workspace),                         \
      (object).simulated().attach(*(tiling), {"REGIST_MATMUL_OBJ", ::wavetile::sim::Site()})
