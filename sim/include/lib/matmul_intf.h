// The Matmul high-level API, for ND factors in GM and a result in GM or UB.
#pragma once

#include "kernel_operator.h"
#include "wavetile/sim/cube.h"

inline namespace simulated_cann {

enum class CubeFormat : uint8_t { ND };

struct MatmulConfig {
  bool doMultiDataLoad;  ///< Copies stepKa or stepKb blocks to L1 at a time, instead of one.
  bool intrinsicsCheck;  ///< Needed for rows of more than 65535 elements.
  bool enUnitFlag;       ///< Lets a tile leave L0C while the next is begun.
};

constexpr MatmulConfig GetNormalConfig(bool intrinsicsLimit = false) {
  return {false, intrinsicsLimit, true};
}
constexpr MatmulConfig GetMDLConfig(bool intrinsicsLimit = false) {
  return {true, intrinsicsLimit, false};
}
inline constexpr MatmulConfig CFG_NORM = GetNormalConfig();
inline constexpr MatmulConfig CFG_MDL = GetMDLConfig();

}  // namespace simulated_cann

namespace AscendC {
inline namespace simulated {

template <TPosition Position, CubeFormat, class Element, bool MayTranspose = false>
struct MatmulType {
  using T = Element;
  static constexpr TPosition pos = Position;
  static constexpr bool isTrans = MayTranspose;
};

template <class T>
inline constexpr bool is_cube_type =
    std::is_same_v<T, half> || std::is_same_v<T, bfloat16_t> || std::is_same_v<T, float>;

template <class A, class B, class C, class Bias = C, const MatmulConfig& Config = CFG_NORM>
class Matmul {
  using Factor = typename A::T;
  using Result = typename C::T;
  static_assert(A::pos == TPosition::GM && B::pos == TPosition::GM);
  static_assert(is_cube_type<Factor> && std::is_same_v<Factor, typename B::T> &&
                is_cube_type<Result>);

 public:
  void SetOrgShape(int m, int n, int k, sim::Site site = sim::Site()) {
    SetOrgShape(m, n, k, k, 0, site);
  }
  /// `cColumns` is the distance between the rows of C, if that is not N.
  void SetOrgShape(int m, int n, int ka, int kb, int cColumns = 0, sim::Site site = sim::Site()) {
    cube_.set_whole_sizes({m, n, ka, kb, cColumns != 0 ? cColumns : n}, {"SetOrgShape", site});
  }
  void SetSingleShape(int m, int n, int k, sim::Site site = sim::Site()) {
    cube_.set_tail(m, n, k, {"SetSingleShape", site});
  }
  void SetTensorA(const GlobalTensor<Factor>& a, bool isTransposeA = false,
                  sim::Site site = sim::Site()) {
    cube_.set_a(a.simulated(), isTransposeA, {"SetTensorA", site});
  }
  void SetTensorB(const GlobalTensor<Factor>& b, bool isTransposeB = false,
                  sim::Site site = sim::Site()) {
    cube_.set_b(b.simulated(), isTransposeB, {"SetTensorB", site});
  }
  void SetBias(const GlobalTensor<typename Bias::T>& bias, sim::Site site = sim::Site()) {
    static_assert(std::is_same_v<typename Bias::T, float> ||
                  (std::is_same_v<typename Bias::T, half> && std::is_same_v<Factor, half>));
    cube_.set_bias(bias.simulated(), {"SetBias", site});
  }
  void DisableBias(sim::Site site = sim::Site()) { cube_.set_bias({}, {"DisableBias", site}); }
  void SetTail(int m = -1, int n = -1, int k = -1, sim::Site site = sim::Site()) {
    cube_.set_tail(m, n, k, {"SetTail", site});
  }
  /// Where Iterate<false> keeps the tiles: baseM * baseN elements for each.
  template <class T>
  void SetWorkspace(const GlobalTensor<T>& workspace) {
    sim::Global tiles = workspace.simulated();
    tiles.type = sim::type_of<Result>();
    cube_.set_workspace(tiles);
  }

  template <bool Sync = true>
  bool Iterate(sim::Site site = sim::Site()) {
    static_assert(Sync || C::pos != TPosition::GM);
    return Sync ? cube_.iterate({"Iterate", site}) : cube_.iterate_ahead({"Iterate", site});
  }
  template <bool Sync = true>
  void IterateAll(const GlobalTensor<Result>& c, sim::Site site = sim::Site()) {
    static_assert(Sync && C::pos == TPosition::GM);
    cube_.iterate_all(c.simulated(), {"IterateAll", site});
  }
  /// A sequential write, like any after Iterate<false>, packs the tile at its own width, which in a
  /// tail is not baseN. Without `Sync`, a queue or a flag must order V after the copy.
  template <bool Sync = true>
  void GetTensorC(const LocalTensor<Result>& c, uint8_t enAtomic = 0,
                  bool enSequentialWrite = false, sim::Site site = sim::Site()) {
    static_assert(C::pos == TPosition::VECIN || C::pos == TPosition::VECCALC);
    sim::require(enAtomic == 0, "out of range: atomic writes need C in GM", {"GetTensorC", site});
    cube_.fetch(c.simulated(), enSequentialWrite, {"GetTensorC", site});
    if constexpr (Sync) sim::order(sim::Pipe::mte2, sim::Pipe::vector);
  }
  template <bool Sync = true>
  void GetTensorC(const GlobalTensor<Result>& c, sim::Site site = sim::Site()) {
    static_assert(Sync && C::pos == TPosition::GM);
    cube_.fetch(c.simulated(), {"GetTensorC", site});
  }
  /// After Iterate<false>: the next tile in the workspace, for the kernel to copy in as it likes.
  template <bool Sync = true>
  GlobalTensor<Result> GetTensorC(uint8_t /*enAtomic*/ = 0, bool /*enSequentialWrite*/ = false,
                                  sim::Site site = sim::Site()) {
    static_assert(C::pos == TPosition::VECIN);
    GlobalTensor<Result> tile;
    const sim::Global place = cube_.await_tile_in_workspace({"GetTensorC", site});
    tile.SetGlobalBuffer(reinterpret_cast<Result*>(place.address));  // NOLINT(*-int-to-ptr)
    return tile;
  }
  void End() { cube_.end(); }

  sim::Cube& simulated() { return cube_; }

 private:
  sim::Cube cube_{{sim::type_of<Factor>(), sim::type_of<Result>(), A::isTrans, B::isTrans,
                   Config.intrinsicsCheck, Config.doMultiDataLoad, Config.enUnitFlag}};
};

}  // namespace simulated
}  // namespace AscendC

namespace matmul = AscendC;

#ifdef ASCENDC_CUBE_ONLY
#undef g_coreType
#define g_coreType ::AscendC::AIC
#define WAVETILE_SIM_IS_CUBE_ONLY true
#else
#define WAVETILE_SIM_IS_CUBE_ONLY false
#endif
#define REGIST_MATMUL_OBJ(pipe, workspace, object, tiling)              \
  (void)(pipe), (void)(workspace),                                      \
      (object).simulated().attach(*(tiling), WAVETILE_SIM_IS_CUBE_ONLY, \
                                  {"REGIST_MATMUL_OBJ", ::wavetile::sim::Site()})
