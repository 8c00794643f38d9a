// The product for Ampere, and for every later GPU except for Hopper.
#include <cutlass/gemm/device/gemm_universal_adapter.h>
#include <cutlass/gemm/kernel/default_gemm_universal_with_visitor.h>

#include <cutlass/epilogue/threadblock/fusion/visitors.hpp>

#include "cuda/gemm/activation.cuh"
#include "cuda/gemm/cutlass/support.cuh"

namespace wavetile::cuda::sm80 {
inline namespace WAVETILE_TILE {

namespace fusion = cutlass::epilogue::threadblock;
namespace gemm = cutlass::gemm;

// A tile's depth is also how many terms are accumulated before they are added to the total: see
// `UseStagedAccumulation` below.
constexpr int tile_side = has_large_tiles ? 128 : 64;
using Tile = gemm::GemmShape<tile_side, tile_side, 64>;
// These take 96 KiB of shared memory, which the smaller GPUs have too.
constexpr int stages = has_large_tiles ? 3 : 6;
// In a large tile, a thread's two sets of accumulators take 128 registers. The transposed shape
// spills.
using WarpTile = gemm::GemmShape<32, tile_side / 2, 64>;
using Instruction = gemm::GemmShape<16, 8, 16>;
// Blocks that run together take their tiles from bands this wide, which share the second-level
// cache.
constexpr int swizzle_tiles = 8;

/// A node of CUTLASS's epilogue tree. CUTLASS's own compute node cannot take run-time arguments.
struct AddBiasAndActivate {
  struct SharedStorage {};
  using Arguments = MatmulOptions;
  using Params = MatmulOptions;

  struct Callbacks : fusion::detail::EmptyCallbacks {
    template <class Values>
    __device__ Values visit(int /*step*/, int /*row*/, int /*column*/, int /*fragment*/,
                            const Values& accumulators, const Values& bias) const {
      Values values = cutlass::plus<Values>()(accumulators, bias);
      activate<Values::kElements>(values, options);
      return values;
    }

    MatmulOptions options;
  };

  template <class Shape>
  static constexpr Params to_underlying_arguments(const Shape& /*shape*/,
                                                  const Arguments& arguments, void* /*workspace*/) {
    return arguments;
  }

  template <class Shape>
  static std::size_t get_workspace_size(const Shape& /*shape*/, const Arguments& /*arguments*/) {
    return 0;
  }

  AddBiasAndActivate() = default;
  __host__ __device__ AddBiasAndActivate(const Params& params, const SharedStorage& /*shared*/)
      : options(params) {}

  template <class Shape>
  __device__ Callbacks get_callbacks(gemm::GemmCoord /*tile*/, int /*thread*/,
                                     Shape /*shape*/) const {
    return {{}, options};
  }

  MatmulOptions options;
};

// A thread takes four accumulators at a time, whatever it rounds them to.
using Threads = fusion::OutputTileThreadLayout<Tile, WarpTile, float, alignment_of<float>, 1>;
using Bias =
    fusion::VisitorRowBroadcast<Threads, float, cute::Stride<cute::_0, cute::_1, cute::_0>>;

template <class Result>
using Store = fusion::VisitorAuxStore<Threads, Result, cutlass::FloatRoundStyle::round_to_nearest,
                                      cute::Stride<Index, cute::_1, cute::_0>>;

template <class Result>
using Fusion = fusion::Sm80EVT<Store<Result>, fusion::Sm80EVT<AddBiasAndActivate, Bias>>;

template <class Element, class Result, class LayoutA, class LayoutB>
using Gemm = gemm::device::GemmUniversalAdapter<typename gemm::kernel::DefaultGemmWithVisitor<
    Element, LayoutA, cutlass::ComplexTransform::kNone, alignment_of<Element>, Element, LayoutB,
    cutlass::ComplexTransform::kNone, alignment_of<Element>, float, RowMajor, alignment_of<float>,
    float, float, cutlass::arch::OpClassTensorOp, cutlass::arch::Sm80, Tile, WarpTile, Instruction,
    Fusion<Result>, gemm::threadblock::GemmIdentityThreadblockSwizzle<swizzle_tiles>, stages,
    cutlass::arch::OpMultiplyAdd>::GemmKernel>;

}  // namespace WAVETILE_TILE
}  // namespace wavetile::cuda::sm80

/// Tensor cores truncate as they add, so accumulating all of K on them would break the error bound.
/// This makes the main loop add each tile's partial sum to the total with rounding, as it does for
/// 3xTF32.
template <class ElementA, class LayoutA, class ElementB, class LayoutB, class LayoutC, class Policy>
struct cutlass::arch::detail::UseStagedAccumulation<cutlass::gemm::warp::MmaTensorOp<
    wavetile::cuda::sm80::WarpTile, ElementA, LayoutA, ElementB, LayoutB, float, LayoutC, Policy>>
    : std::true_type {};

namespace wavetile::cuda {

template <class Element, class Result, TileSize Size>
void launch_sm80_product(const Product& product, cudaStream_t stream) {
  with_layouts(product, [&](auto a_layout, auto b_layout) {
    using Stored = CutlassElement<Result>;
    using Gemm =
        sm80::Gemm<CutlassElement<Element>, Stored, decltype(a_layout), decltype(b_layout)>;
    static_assert(Gemm::GemmKernel::Mma::Detail::kStagedAccumulation);

    // A node's arguments follow its children's.
    const typename sm80::Fusion<Stored>::Arguments epilogue{
        {{product.bias}, product.options},
        {static_cast<Stored*>(product.c.data), {product.c.row_stride, {}, {}}}};
    // There is one batch, so its strides are 0. The epilogue stands in for CUTLASS's C and D.
    const typename Gemm::Arguments arguments(
        cutlass::gemm::GemmUniversalMode::kGemm,
        {static_cast<int>(product.m), static_cast<int>(product.n), static_cast<int>(product.k)}, 1,
        epilogue, product.a.data, product.b.data, nullptr, nullptr, 0, 0, 0, 0, pitch_of(product.a),
        pitch_of(product.b), Index{0}, Index{0});
    check_status(Gemm::can_implement(arguments));
    check_status(Gemm()(arguments, nullptr, stream));
  });
}

template void launch_sm80_product<WAVETILE_ELEMENT, WAVETILE_RESULT, TileSize::WAVETILE_TILE>(
    const Product&, cudaStream_t);

}  // namespace wavetile::cuda
