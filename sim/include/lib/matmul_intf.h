// The Matmul high-level API, for factors in GM and a result in GM or UB.
#pragma once

#include "kernel_operator.h"
#include "lib/matmul_config.h"
#include "wavetile/sim/cube.h"

namespace AscendC {
inline namespace simulated {

/// Sharing a factor between a block's two vector cores changes no result, and is not timed.
template <TPosition Position, CubeFormat Format, class Element, bool MayTranspose = false,
          LayoutMode Layout = LayoutMode::NONE, bool IsShared = false>
struct MatmulType {
  using T = Element;
  static constexpr TPosition pos = Position;
  static constexpr CubeFormat format = Format;
  static constexpr bool isTrans = MayTranspose;
  static constexpr LayoutMode layout = Layout;
  static constexpr bool ibShare = IsShared;

  static constexpr sim::Cube::MatmulType simulated{sim::type_of<T>(), Format == CubeFormat::NZ,
                                                   Format == CubeFormat::ND_ALIGN, MayTranspose,
                                                   static_cast<sim::Cube::Layout>(Layout)};
};

/// A B that keeps two of each four elements along K. SetSparseIndex says which.
template <TPosition Position, TPosition IndexPosition, CubeFormat Format, class Element,
          bool MayTranspose = false>
using SparseMatmulType = MatmulType<Position, Format, Element, MayTranspose>;

template <auto CopyOut = nullptr, auto CopyA = nullptr, auto CopyB = nullptr>
struct MatmulCallBackFunc {
  static_assert(CopyOut == nullptr && CopyA == nullptr && CopyB == nullptr,
                "the simulator lacks Matmul's callbacks, which work on L1 and L0");
};

namespace Impl::Detail {
template <sim::Cube::Policy Tiles>
using SimulatedPolicy = std::integral_constant<sim::Cube::Policy, Tiles>;
using MatmulPolicy = SimulatedPolicy<sim::Cube::Policy::whole>;
using NBuffer33MatmulPolicy = MatmulPolicy;
using TrianUpperMatmulPolicy = SimulatedPolicy<sim::Cube::Policy::upper_triangle>;
using TrianLowerMatmulPolicy = SimulatedPolicy<sim::Cube::Policy::lower_triangle>;
}  // namespace Impl::Detail

constexpr MatmulApiStaticTiling simulated_constants(const MatmulConfig& config) {
  return {{}, config};
}
constexpr MatmulApiStaticTiling simulated_constants(const MatmulApiStaticTiling& tiling) {
  return tiling;
}

/// `Config` is a MatmulConfig or a MatmulApiStaticTiling.
template <class A, class B, class C, class Bias = C, const auto& Config = CFG_NORM,
          class Callbacks = MatmulCallBackFunc<>, class Policy = Impl::Detail::MatmulPolicy>
class Matmul {
  using Factor = typename A::T;
  using Result = typename C::T;
  static constexpr bool is_of_integers = SupportType<Factor, int8_t, int4b_t>();
  static constexpr MatmulApiStaticTiling constants = simulated_constants(Config);
  static_assert(A::pos == TPosition::GM && B::pos == TPosition::GM && std::is_empty_v<Callbacks>);
  static_assert(std::is_same_v<Factor, typename B::T>);
  static_assert(is_of_integers ? SupportType<Result, int32_t, half, int8_t>()
                               : SupportType<Factor, half, bfloat16_t, float>() &&
                                     SupportType<Result, half, bfloat16_t, float, int8_t>());

 public:
  void Init(const TCubeTiling* tiling, TPipe* /*pipe*/ = nullptr, sim::Site site = sim::Site()) {
    simulated_init(tiling, false, {"Init", site});
  }
  void SetSubBlockIdx(uint8_t /*index*/) {}
  void SetOrgShape(int m, int n, int k, sim::Site site = sim::Site()) {
    SetOrgShape(m, n, k, k, 0, site);
  }
  /// `cColumns` is the distance between the rows of C, if that is not N.
  void SetOrgShape(int m, int n, int ka, int kb, int cColumns = 0, sim::Site site = sim::Site()) {
    cube_.SetOrgShape({m, n, ka, kb, cColumns != 0 ? cColumns : n}, {"SetOrgShape", site});
  }
  void SetSingleShape(int m, int n, int k, sim::Site site = sim::Site()) {
    cube_.SetTail(m, n, k, {"SetSingleShape", site});
  }
  void SetTail(int m = -1, int n = -1, int k = -1, sim::Site site = sim::Site()) {
    cube_.SetTail(m, n, k, {"SetTail", site});
  }
  void SetTensorA(const GlobalTensor<Factor>& a, bool isTransposeA = false,
                  sim::Site site = sim::Site()) {
    cube_.SetTensorA(a.simulated(), isTransposeA, {"SetTensorA", site});
  }
  void SetTensorB(const GlobalTensor<Factor>& b, bool isTransposeB = false,
                  sim::Site site = sim::Site()) {
    cube_.SetTensorB(b.simulated(), isTransposeB, {"SetTensorB", site});
  }
  void SetSparseIndex(const GlobalTensor<uint8_t>& index) {
    static_assert(std::is_same_v<Factor, int8_t> && B::isTrans);
    cube_.SetSparseIndex(index.simulated());
  }
  void SetBias(const GlobalTensor<typename Bias::T>& bias, sim::Site site = sim::Site()) {
    using T = typename Bias::T;
    static_assert(is_of_integers ? std::is_same_v<T, int32_t>
                                 : std::is_same_v<T, float> ||
                                       (std::is_same_v<T, half> && std::is_same_v<Factor, half>));
    cube_.SetBias(bias.simulated(), {"SetBias", site});
  }
  void DisableBias(sim::Site site = sim::Site()) { cube_.SetBias({}, {"DisableBias", site}); }
  void ClearBias(sim::Site site = sim::Site()) { DisableBias(site); }
  void SetQuantScalar(uint64_t code) { cube_.SetQuant(code); }
  /// One code for each column.
  void SetQuantVector(const GlobalTensor<uint64_t>& codes) { cube_.SetQuant(codes.simulated()); }
  /// Iterate<false> keeps its tiles there, baseM * baseN elements each. IterateNBatch puts C there.
  template <class T>
  void SetWorkspace(const GlobalTensor<T>& workspace) {
    sim::Global tiles = workspace.simulated();
    tiles.type = sim::type_of<Result>();
    cube_.SetWorkspace(tiles);
  }

  template <bool Sync = true>
  bool Iterate(sim::Site site = sim::Site()) {
    static_assert(Sync || C::pos != TPosition::GM);
    return Sync ? cube_.Iterate({"Iterate", site}) : cube_.IterateAsync({"Iterate", site});
  }
  template <bool Sync = true>
  void IterateAll(const GlobalTensor<Result>& c, uint8_t enAtomic = 0,
                  bool enSequentialWrite = false, bool /*waitIterateAll*/ = false,
                  sim::Site site = sim::Site()) {
    const sim::Instruction at{"IterateAll", site};
    sim::require(!enSequentialWrite, "out of range: Atlas A2 has no sequential write here", at);
    cube_.IterateAll(c.simulated(), atomic_of(enAtomic, at), at);
    if constexpr (Sync) cube_.WaitIterate(at);
  }
  void WaitIterateAll(sim::Site site = sim::Site()) { cube_.WaitIterate({"WaitIterateAll", site}); }

  /// The operand with fewer matrices repeats each of them.
  template <bool Sync = true, bool = false>
  void IterateBatch(const GlobalTensor<Result>& c, uint32_t batchA, uint32_t batchB,
                    bool enSequentialWrite, sim::Site site = sim::Site()) {
    const sim::Instruction at{"IterateBatch", site};
    cube_.IterateBatch(c.simulated(), batchA, batchB, enSequentialWrite, at);
    if constexpr (Sync) cube_.WaitIterate(at);
  }
  template <bool Sync = true, bool = false>
  void IterateNBatch(uint32_t batchLoop, uint32_t batchA, uint32_t batchB, bool enSequentialWrite,
                     sim::Site site = sim::Site()) {
    const sim::Instruction at{"IterateNBatch", site};
    cube_.IterateBatch({}, int64_t{batchLoop} * batchA, int64_t{batchLoop} * batchB,
                       enSequentialWrite, at);
    if constexpr (Sync) cube_.WaitIterate(at);
  }
  void WaitIterateBatch(sim::Site site = sim::Site()) {
    cube_.WaitIterate({"WaitIterateBatch", site});
  }

  /// A sequential write, like any after Iterate<false>, packs the tile at its own width, which in a
  /// tail is not baseN. Without `Sync`, a queue or a flag must order V after the copy.
  template <bool Sync = true>
  void GetTensorC(const LocalTensor<Result>& c, uint8_t enAtomic = 0,
                  bool enSequentialWrite = false, sim::Site site = sim::Site()) {
    static_assert(C::pos == TPosition::VECIN || C::pos == TPosition::VECCALC);
    sim::require(enAtomic == 0, "out of range: atomic writes need C in GM", {"GetTensorC", site});
    cube_.GetTensorC(c.simulated(), enSequentialWrite, {"GetTensorC", site});
    if constexpr (Sync) sim::order_pipes(sim::Pipe::mte2, sim::Pipe::vector);
  }
  template <bool Sync = true>
  void GetTensorC(const GlobalTensor<Result>& c, uint8_t enAtomic = 0,
                  bool enSequentialWrite = false, sim::Site site = sim::Site()) {
    static_assert(Sync && C::pos == TPosition::GM);
    const sim::Instruction at{"GetTensorC", site};
    cube_.GetTensorC(c.simulated(), enSequentialWrite, atomic_of(enAtomic, at), at);
  }
  /// After Iterate<false>: the next tile in the workspace, for the kernel to copy in as it likes.
  template <bool Sync = true>
  GlobalTensor<Result> GetTensorC(uint8_t /*enAtomic*/ = 0, bool /*enSequentialWrite*/ = false,
                                  sim::Site site = sim::Site()) {
    static_assert(C::pos == TPosition::VECIN);
    GlobalTensor<Result> tile;
    const sim::Global place = cube_.GetTensorCInWorkspace({"GetTensorC", site});
    tile.SetGlobalBuffer(reinterpret_cast<Result*>(place.address));  // NOLINT(*-int-to-ptr)
    return tile;
  }
  void End() { cube_.End(); }

  void simulated_init(const TCubeTiling* tiling, bool is_cube_only, const sim::Instruction& at) {
    cube_.Init(tiling, constants, is_cube_only, at);
  }

 private:
  static sim::Atomic atomic_of(uint8_t enAtomic, const sim::Instruction& at) {
    sim::require(enAtomic <= 3, "out of range: enAtomic must be at most 3", at);
    return static_cast<sim::Atomic>(enAtomic);
  }

  static constexpr sim::Cube::Config simulated_config{
      .a = A::simulated,
      .b = B::simulated,
      .c = C::simulated,
      .policy = Policy::value,
      .intrinsics_check = constants.cfg.intrinsicsCheck,
      .multi_data_load = constants.cfg.doMultiDataLoad,
      .unit_flag = constants.cfg.enUnitFlag,
      .bias_batch = constants.cfg.isBiasBatch,
      .partial_output = constants.cfg.isPartialOutput,
      .channel_split = constants.cfg.isEnableChannelSplit};
  sim::Cube cube_{simulated_config};
};

/// The object that a kernel of cube cores alone sets up itself, with Init.
template <class A, class B, class C, class Bias = C, const auto& Config = CFG_NORM, class... Rest>
using MatmulImpl = Matmul<A, B, C, Bias, Config, Rest...>;

/// Each object is followed by its tiling.
template <class Object, class... Rest>
void simulated_register(bool is_cube_only, sim::Site site, Object& object,
                        const TCubeTiling* tiling, Rest&&... rest) {
  object.simulated_init(tiling, is_cube_only, {"REGIST_MATMUL_OBJ", site});
  if constexpr (sizeof...(Rest) > 0) simulated_register(is_cube_only, site, rest...);
}

}  // namespace simulated
}  // namespace AscendC

namespace matmul = AscendC;

#ifdef ASCENDC_CUBE_ONLY
#undef g_coreType
#define g_coreType ::wavetile::sim::core_type(true)
#define WAVETILE_SIM_IS_CUBE_ONLY true
#else
#define WAVETILE_SIM_IS_CUBE_ONLY false
#endif
#define REGIST_MATMUL_OBJ(pipe, workspace, ...)                                         \
  (void)(pipe), (void)(workspace),                                                      \
      ::AscendC::simulated_register(WAVETILE_SIM_IS_CUBE_ONLY, ::wavetile::sim::Site(), \
                                    __VA_ARGS__)
