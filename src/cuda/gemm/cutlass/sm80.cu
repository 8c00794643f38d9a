// The product for Ampere, and for every later GPU but Hopper.
#include <cutlass/gemm/device/gemm.h>

#include "cuda/gemm/activation.cuh"
#include "cuda/gemm/cutlass/support.cuh"

namespace wavetile::cuda::sm80 {
inline namespace WAVETILE_TILE {

namespace gemm = cutlass::gemm;

// A tile's depth is also the length of a chain of sums: see `UseStagedAccumulation` below.
constexpr int tile_side = has_large_tiles ? 128 : 64;
using Tile = gemm::GemmShape<tile_side, tile_side, 64>;
// These take 96 KiB of shared memory, which the smaller GPUs have too.
constexpr int stages = has_large_tiles ? 3 : 6;
// In a large tile, a thread's two sets of sums take 128 registers. The transposed shape spills.
using WarpTile = gemm::GemmShape<32, tile_side / 2, 64>;
using Instruction = gemm::GemmShape<16, 8, 16>;
// Blocks that run together take their tiles from bands this wide, which share the second-level
// cache.
constexpr int band_tiles = 8;

/// CUTLASS's source matrix is the bias, with a pitch of zero.
class AddBiasAndActivate
    : public cutlass::epilogue::thread::LinearCombination<float, result_alignment> {
 public:
  using Values = FragmentOutput;

  struct Params {
    MatmulOptions options;
    bool has_bias;
  };

  __device__ explicit AddBiasAndActivate(const Params& params)
      : LinearCombination(LinearCombination::Params()), params_(params) {}

  __device__ bool is_source_needed() const { return params_.has_bias; }

  __device__ Values operator()(Values values) const {
    activate<kCount>(values, params_.options);
    return values;
  }

  __device__ Values operator()(const Values& sums, const Values& bias) const {
    return (*this)(cutlass::plus<Values>()(sums, bias));
  }

 private:
  Params params_;
};

template <class Element, class LayoutA, class LayoutB>
using Gemm = gemm::device::Gemm<Element, LayoutA, Element, LayoutB, float, RowMajor, float,
                                cutlass::arch::OpClassTensorOp, cutlass::arch::Sm80, Tile, WarpTile,
                                Instruction, AddBiasAndActivate,
                                gemm::threadblock::GemmIdentityThreadblockSwizzle<band_tiles>,
                                stages, factor_alignment, factor_alignment>;

}  // namespace WAVETILE_TILE
}  // namespace wavetile::cuda::sm80

/// Tensor cores truncate as they add, so one chain over all of K would break the error bound. This
/// makes the main loop add each tile's chain to the total with rounding, as it does for 3xTF32.
template <class ElementA, class LayoutA, class ElementB, class LayoutB, class LayoutC, class Policy>
struct cutlass::arch::detail::UseStagedAccumulation<cutlass::gemm::warp::MmaTensorOp<
    wavetile::cuda::sm80::WarpTile, ElementA, LayoutA, ElementB, LayoutB, float, LayoutC, Policy>>
    : std::true_type {};

namespace wavetile::cuda {

template <class Element, TileSize Size>
void launch_sm80_product(const Product& product, cudaStream_t stream) {
  with_layouts(product, [&](auto a_layout, auto b_layout) {
    using Factor = CutlassElement<Element>;
    using LayoutA = decltype(a_layout);
    using LayoutB = decltype(b_layout);
    using Gemm = sm80::Gemm<Factor, LayoutA, LayoutB>;
    static_assert(Gemm::GemmKernel::Mma::Detail::kStagedAccumulation);

    const typename Gemm::Arguments arguments(
        {static_cast<int>(product.m), static_cast<int>(product.n), static_cast<int>(product.k)},
        {static_cast<const Factor*>(product.a.data), LayoutA(pitch_of(product.a))},
        {static_cast<const Factor*>(product.b.data), LayoutB(pitch_of(product.b))},
        {product.bias, RowMajor(0)},
        {static_cast<float*>(product.c.data), RowMajor(product.c.row_stride)},
        {product.options, product.bias != nullptr});
    check_status(Gemm::can_implement(arguments));
    check_status(Gemm()(arguments, nullptr, stream));
  });
}

template void launch_sm80_product<WAVETILE_ELEMENT, TileSize::WAVETILE_TILE>(const Product&,
                                                                             cudaStream_t);

}  // namespace wavetile::cuda
