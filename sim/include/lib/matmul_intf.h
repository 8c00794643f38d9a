// The Matmul high-level API.
#pragma once

#include "kernel_operator.h"
#include "lib/matmul_config.h"
#include "wavetile/sim/cube.h"

namespace AscendC {
inline namespace simulated {

/// Sharing a factor between a block's two vector cores changes no result, and is not timed.
template <TPosition Position, CubeFormat Format, class Element, bool MayTranspose = false,
          LayoutMode Layout = LayoutMode::NONE, bool IsShared = false,
          TPosition Source = TPosition::GM>
struct MatmulType {
  using T = Element;
  static constexpr TPosition pos = Position;
  static constexpr CubeFormat format = Format;
  static constexpr bool isTrans = MayTranspose;
  static constexpr LayoutMode layout = Layout;
  static constexpr bool ibShare = IsShared;
  static constexpr TPosition srcPos = Source;

  static constexpr sim::Cube::MatmulType simulated{sim::type_of<T>(), Format == CubeFormat::NZ,
                                                   Format == CubeFormat::ND_ALIGN, MayTranspose,
                                                   static_cast<sim::Cube::Layout>(Layout)};
};

/// A B that keeps two of each four elements along K. SetSparseIndex says which.
template <TPosition Position, TPosition IndexPosition, CubeFormat Format, class Element,
          bool MayTranspose = false>
using SparseMatmulType = MatmulType<Position, Format, Element, MayTranspose>;

/// How Matmul itself would copy a tile out. A burst is a strip of 16 columns, whose length counts
/// data blocks in L0C. `dstStride` is between rows in elements, or between strips in data blocks.
struct DataCopyOutParams {
  uint16_t cBurstNum = 0;
  uint16_t burstLen = 0;
  uint16_t srcStride = 0;
  uint32_t dstStride = 0;
  uint16_t oriNSize = 0;  ///< The tile's columns, or 0 for an NZ result.
  bool enUnitFlag = false;
  int curM = 0;
  int curN = 0;
  uint64_t quantScalar = 0;
};

/// The kernel's own copies, which run on the cube core in place of Matmul's.
template <auto CopyOut = nullptr, auto CopyA = nullptr, auto CopyB = nullptr>
struct MatmulCallBackFunc {
  template <auto Copy>
  static constexpr sim::Cube::CopyIn simulated_in() {
    if constexpr (std::is_null_pointer_v<decltype(Copy)>) {
      return nullptr;
    } else {
      return [](const sim::Local& to, const void* factor, int row, int column, int rows,
                int columns, uint64_t info, uint64_t data) {
        Copy(LocalTensor<int8_t>(to), factor, row, column, rows, columns, info, data);
      };
    }
  }
  static constexpr sim::Cube::CopyIn simulated_a() { return simulated_in<CopyA>(); }
  static constexpr sim::Cube::CopyIn simulated_b() { return simulated_in<CopyB>(); }

  static constexpr sim::Cube::CopyOut simulated_c() {
    if constexpr (std::is_null_pointer_v<decltype(CopyOut)>) {
      return nullptr;
    } else {
      return [](const sim::Cube::TileToStore& tile, uint64_t info, uint64_t data) {
        const DataCopyOutParams params{
            .cBurstNum = static_cast<uint16_t>((tile.columns + BLOCK_CUBE - 1) / BLOCK_CUBE),
            .burstLen = static_cast<uint16_t>(2 * tile.rows),
            .dstStride = static_cast<uint32_t>(tile.dst_stride),
            .oriNSize = static_cast<uint16_t>(tile.is_nd ? tile.columns : 0),
            .curM = tile.row,
            .curN = tile.column,
            .quantScalar = tile.code};
        // NOLINTNEXTLINE(*-int-to-ptr)
        const auto* dst = reinterpret_cast<const void*>(tile.dst.address);
        CopyOut(dst, LocalTensor<int8_t>(tile.sums), &params, info, data);
      };
    }
  }
};

namespace Impl {
inline constexpr int32_t QUEUE_DEPTH = 1;
}  // namespace Impl

namespace Impl::Detail {
// NOLINTBEGIN(bugprone-macro-parentheses)
#define WAVETILE_SIM_POLICY(Name, tiles)                                           \
  template <const auto& Config, class Impl, class A, class B, class C, class Bias> \
  struct Name : std::integral_constant<sim::Cube::Policy, sim::Cube::Policy::tiles> {};
// NOLINTEND(bugprone-macro-parentheses)
WAVETILE_SIM_POLICY(MatmulPolicy, whole)
WAVETILE_SIM_POLICY(NBuffer33MatmulPolicy, whole)
WAVETILE_SIM_POLICY(TrianUpperMatmulPolicy, upper_triangle)
WAVETILE_SIM_POLICY(TrianLowerMatmulPolicy, lower_triangle)
#undef WAVETILE_SIM_POLICY

/// A kernel's own policy may replace modules of the library, which the simulator does not have.
template <class Policy>
concept ReplacesModules = requires {
  typename Policy::CopyCubeInA;
}
|| requires { typename Policy::CopyCubeInB; }
|| requires { typename Policy::CubeInBufferA; }
|| requires { typename Policy::CubeInBufferB; }
|| requires { typename Policy::CopyCubeOut; }
|| requires { typename Policy::CubeOutBuffer; }
|| requires { typename Policy::Scheduler; };
}  // namespace Impl::Detail

constexpr MatmulApiStaticTiling simulated_constants(const MatmulConfig& config) {
  return {{}, config};
}
constexpr MatmulApiStaticTiling simulated_constants(const MatmulApiStaticTiling& tiling) {
  return tiling;
}

/// The object that a cube core uses itself. `Config` is a MatmulConfig or a MatmulApiStaticTiling.
template <class A, class B, class C, class Bias = C, const auto& Config = CFG_NORM,
          class Callbacks = MatmulCallBackFunc<>,
          template <const auto&, class, class, class, class, class> class Policy =
              Impl::Detail::MatmulPolicy>
class MatmulImpl {
  using Factor = typename A::T;
  using Result = typename C::T;
  using OwnPolicy = Policy<Config, MatmulImpl, A, B, C, Bias>;
  static_assert(!Impl::Detail::ReplacesModules<OwnPolicy>,
                "the simulator lacks a Matmul policy with modules of its own");
  static constexpr bool is_of_integers = SupportType<Factor, int8_t, int4b_t>();
  static constexpr MatmulApiStaticTiling constants = simulated_constants(Config);
  static_assert(!constants.cfg.enableRelu, "the simulator lacks Matmul's enableRelu");
  static_assert(!constants.cfg.intraBlockPartSum, "the simulator lacks Matmul's intraBlockPartSum");
  static_assert(simulated_has(A::format) && simulated_has(B::format) && simulated_has(C::format),
                "the simulator lacks this CubeFormat in a Matmul");
  static_assert(std::is_same_v<Factor, typename B::T>,
                "the simulator lacks a Matmul whose factors have different types");
  static_assert(is_of_integers ? SupportType<Result, int32_t, half, int8_t>()
                               : SupportType<Factor, half, bfloat16_t, float>() &&
                                     SupportType<Result, half, bfloat16_t, float, int8_t>());

 public:
  using AType = A;
  using BType = B;
  using CType = C;
  using BiasType = Bias;

  void Init(const TCubeTiling* tiling, TPipe* /*pipe*/ = nullptr, sim::Site site = sim::Site()) {
    cube_.Init(tiling, constants, {"Init", site});
  }
  void SetSubBlockIdx(uint8_t /*index*/) {}
  /// The library's own scratch in UB, which is not checked.
  void SetLocalWorkspace(const LocalTensor<uint8_t>& /*scratch*/) {}
  void SetHF32(bool isOn = false, int32_t transMode = 0) { cube_.SetHF32({isOn, transMode != 0}); }
  void SetUserDefInfo(uint64_t info) { cube_.SetUserDefInfo(info); }
  void SetSelfDefineData(uint64_t data) { cube_.SetSelfDefineData(data); }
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
  // A factor or a bias is a GlobalTensor, or a LocalTensor in UB or L1.
  template <template <class> class Tensor>
  void SetTensorA(const Tensor<Factor>& a, bool isTransposeA = false,
                  sim::Site site = sim::Site()) {
    cube_.SetTensorA(a.simulated(), isTransposeA, {"SetTensorA", site});
  }
  template <template <class> class Tensor>
  void SetTensorB(const Tensor<Factor>& b, bool isTransposeB = false,
                  sim::Site site = sim::Site()) {
    cube_.SetTensorB(b.simulated(), isTransposeB, {"SetTensorB", site});
  }
  void SetSparseIndex(const GlobalTensor<uint8_t>& index) {
    static_assert(std::is_same_v<Factor, int8_t> && B::isTrans);
    cube_.SetSparseIndex(index.simulated());
  }
  template <template <class> class Tensor>
  void SetBias(const Tensor<typename Bias::T>& bias, sim::Site site = sim::Site()) {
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

  template <class T>
  void SetWorkspace(const T* address, int /*size*/) {
    cube_.SetWorkspace(simulated_global(reinterpret_cast<const Result*>(address)));
  }

  /// With `enPartialSum`, a product of one tile is added to the last.
  template <bool Sync = true>
  bool Iterate(bool enPartialSum = false, sim::Site site = sim::Site()) {
    const sim::Instruction at{"Iterate", site};
    // Only tiles for UB wait in a workspace.
    if (Sync || enPartialSum || GetPhyType(C::pos) != Hardware::UB)
      return cube_.Iterate(enPartialSum, nullptr, at);
    return cube_.IterateAsync(at);
  }
  /// Leaves the tile in the kernel's own part of L0C.
  template <bool Sync = true, class Sum>
  bool Iterate(bool enPartialSum, const LocalTensor<Sum>& sums, sim::Site site = sim::Site()) {
    return cube_.Iterate(enPartialSum, &sums.simulated(), {"Iterate", site});
  }
  template <bool Sync = true>
  void IterateAll(const GlobalTensor<Result>& c, uint8_t enAtomic = 0,
                  bool enSequentialWrite = false, bool /*waitIterateAll*/ = false,
                  sim::Site site = sim::Site()) {
    const sim::Instruction at{"IterateAll", site};
    cube_.IterateAll(c.simulated(), enSequentialWrite, atomic_of(enAtomic, at), at);
    if constexpr (Sync) cube_.WaitIterate(at);
  }
  template <bool Sync = true>
  void IterateAll(const LocalTensor<Result>& c, uint8_t enAtomic = 0,
                  sim::Site site = sim::Site()) {
    sim::require(enAtomic == 0, "out of range: atomic writes need C in GM", {"IterateAll", site});
    cube_.IterateAll(c.simulated(), {"IterateAll", site});
    sim::order_pipes(sim::Pipe::mte2, sim::Pipe::vector);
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
    sim::require(enAtomic == 0, "out of range: atomic writes need C in GM", {"GetTensorC", site});
    cube_.GetTensorC(c.simulated(), enSequentialWrite, {"GetTensorC", site});
    if constexpr (Sync) sim::order_pipes(sim::Pipe::mte2, sim::Pipe::vector);
  }
  template <bool Sync = true>
  void GetTensorC(const GlobalTensor<Result>& c, uint8_t enAtomic = 0,
                  bool enSequentialWrite = false, sim::Site site = sim::Site()) {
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

  void simulated_set_client(bool is_client) { cube_.set_client(is_client); }
  void simulated_init(const TCubeTiling* tiling, const sim::Instruction& at) {
    cube_.Init(tiling, constants, at);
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
      .policy = OwnPolicy::value,
      .intrinsics_check = constants.cfg.intrinsicsCheck,
      .multi_data_load = constants.cfg.doMultiDataLoad,
      .unit_flag = constants.cfg.enUnitFlag,
      .bias_batch = constants.cfg.isBiasBatch,
      .partial_output = constants.cfg.isPartialOutput,
      .channel_split = constants.cfg.isEnableChannelSplit,
      .copy_a = Callbacks::simulated_a(),
      .copy_b = Callbacks::simulated_b(),
      .copy_c = Callbacks::simulated_c()};
  sim::Cube cube_{simulated_config, false};
};

/// The object that a vector core uses, whose work its cube core does.
template <class A, class B, class C, class Bias = C, const auto& Config = CFG_NORM,
          class Callbacks = MatmulCallBackFunc<>,
          template <const auto&, class, class, class, class, class> class Policy =
              Impl::Detail::MatmulPolicy>
class MatmulClient : public MatmulImpl<A, B, C, Bias, Config, Callbacks, Policy> {
 public:
  MatmulClient() { this->simulated_set_client(true); }
};

#ifdef ASCENDC_CUBE_ONLY
#define WAVETILE_SIM_IS_CUBE_ONLY true
#define WAVETILE_SIM_MATMUL MatmulImpl
#undef g_coreType
#define g_coreType ::wavetile::sim::core_type(true)
#else
#define WAVETILE_SIM_IS_CUBE_ONLY false
#define WAVETILE_SIM_MATMUL MatmulClient
#endif
template <class A, class B, class C, class Bias = C, const auto& Config = CFG_NORM,
          class Callbacks = MatmulCallBackFunc<>,
          template <const auto&, class, class, class, class, class> class Policy =
              Impl::Detail::MatmulPolicy>
using Matmul = WAVETILE_SIM_MATMUL<A, B, C, Bias, Config, Callbacks, Policy>;
#undef WAVETILE_SIM_MATMUL

/// Each object is followed by its tiling, unless it gets one from Init later.
template <class Object, class... Rest>
void simulated_init_each(bool is_cube_only, const sim::Instruction& at, Object& object,
                         Rest&&... rest) {
  object.simulated_set_client(!is_cube_only);
  if constexpr (sizeof...(Rest) > 0) {
    [&]<class Next>(Next&& next, auto&&... others) {
      if constexpr (std::is_convertible_v<Next, const TCubeTiling*>) {
        object.simulated_init(next, at);
        if constexpr (sizeof...(others) > 0) simulated_init_each(is_cube_only, at, others...);
      } else {
        simulated_init_each(is_cube_only, at, next, others...);
      }
    }(rest...);
  }
}

template <class... Objects>
bool simulated_register(bool is_cube_only, sim::Site site, Objects&&... objects) {
  const sim::Instruction at{"REGIST_MATMUL_OBJ", site};
  if (sim::register_matmul(is_cube_only, at)) return true;
  simulated_init_each(is_cube_only, at, objects...);
  return false;
}

}  // namespace simulated
}  // namespace AscendC

namespace matmul = AscendC;

// As the vendor's does, this returns from the function on one kind of core.
#define REGIST_MATMUL_OBJ(pipe, workspace, ...)                                           \
  do {                                                                                    \
    (void)(pipe), (void)(workspace);                                                      \
    if (::AscendC::simulated_register(WAVETILE_SIM_IS_CUBE_ONLY, ::wavetile::sim::Site(), \
                                      __VA_ARGS__))                                       \
      return;                                                                             \
  } while (false)
#define REGIST_CUBE_OBJ REGIST_MATMUL_OBJ
