// Hopper's product: the copy engine (TMA) feeds two groups of warps, whose wgmma instructions take
// turns.
#include <cutlass/gemm/device/gemm_universal_adapter.h>

#include <cutlass/epilogue/collective/collective_builder.hpp>
#include <cutlass/gemm/collective/collective_builder.hpp>
#include <cutlass/gemm/kernel/gemm_universal.hpp>

#include "cuda/gemm/activation.cuh"
#include "cuda/gemm/cutlass/support.cuh"
#include "cuda/plan.h"

namespace wavetile::cuda::sm90 {
inline namespace WAVETILE_TILE {

namespace fusion = cutlass::epilogue::fusion;
namespace gemm = cutlass::gemm;

// The large tile is the widest whose two sets of accumulators, 96 registers each, fit in a thread's
// 232.
using Tile = cute::Shape<cute::_128, cute::Int<has_large_tiles ? 192 : 64>, cute::_64>;
// Two blocks share each read of its wider operand.
using Cluster = cute::Shape<cute::Int<has_large_tiles ? 2 : 1>, cute::_1, cute::_1>;
using Schedule = gemm::KernelTmaWarpSpecializedCooperative;

// Tensor cores truncate as they add, so accumulating all of K = 4096 on them breaks the error bound
// even on ordinary positive inputs. After this many instructions, of 16 terms each, the partial sum
// is added to the total with rounding, which CUTLASS calls promotion. docs/cuda.md gives the error
// that this length leaves.
constexpr int promotion_interval = 8;

template <class Values>
struct AddBiasAndActivate {
  using Arguments = MatmulOptions;

  __device__ Values operator()(const Values& accumulators, const Values& bias,
                               const MatmulOptions& options) const {
    Values values = cutlass::plus<Values>()(accumulators, bias);
    activate<Values::kElements>(values, options);
    return values;
  }
};

template <class Result>
using Fusion = fusion::Sm90EVT<fusion::Sm90Compute<AddBiasAndActivate, Result, float,
                                                   cutlass::FloatRoundStyle::round_to_nearest>,
                               fusion::Sm90AccFetch, fusion::Sm90RowBroadcast<0, Tile, float>>;

template <class Result>
using Epilogue = typename cutlass::epilogue::collective::CollectiveBuilder<
    cutlass::arch::Sm90, cutlass::arch::OpClassTensorOp, Tile, Cluster,
    cutlass::epilogue::collective::EpilogueTileAuto, float, float, void, RowMajor,
    alignment_of<Result>, Result, RowMajor, alignment_of<Result>,
    cutlass::epilogue::TmaWarpSpecializedCooperative, Fusion<Result>>::CollectiveOp;

/// CUTLASS builds the main loop that promotes only for 8-bit floats, but nothing in it depends on
/// the type. This puts it in place of the plain one.
template <class Plain>
struct WithPromotion;

template <int Stages, class... Rest>
struct WithPromotion<gemm::collective::CollectiveMma<
    gemm::MainloopSm90TmaGmmaWarpSpecialized<Stages, Cluster, Schedule>, Rest...>> {
  using Mainloop = gemm::collective::CollectiveMma<
      gemm::MainloopSm90TmaGmmaWarpSpecializedFP8<Stages, Cluster, Schedule>, Rest...>;
};

template <class Element, class Result, class LayoutA, class LayoutB>
using Mainloop = typename WithPromotion<typename gemm::collective::CollectiveBuilder<
    cutlass::arch::Sm90, cutlass::arch::OpClassTensorOp, Element, LayoutA, alignment_of<Element>,
    Element, LayoutB, alignment_of<Element>, float, Tile, Cluster,
    gemm::collective::StageCountAutoCarveout<static_cast<int>(
        sizeof(typename Epilogue<Result>::SharedStorage))>,
    Schedule>::CollectiveOp>::Mainloop;

/// CUTLASS's strides are a static 1, the pitch, and that of a batch, which is unused.
template <class Stride>
Stride stride_with(Index pitch) {
  Stride stride{};
  constexpr bool first_is_one = cute::is_static_v<decltype(cute::get<0>(Stride{}))>;
  cute::get<(first_is_one ? 1 : 0)>(stride) = pitch;
  return stride;
}

template <class Element, class Result, class LayoutA, class LayoutB>
void launch(const Product& product, int device, cudaStream_t stream) {
  using Kernel =
      gemm::kernel::GemmUniversal<cute::Shape<int, int, int>,
                                  Mainloop<Element, Result, LayoutA, LayoutB>, Epilogue<Result>>;
  using Gemm = gemm::device::GemmUniversalAdapter<Kernel>;

  typename Gemm::Arguments arguments{};
  arguments.mode = gemm::GemmUniversalMode::kGemm;
  arguments.problem_shape = {static_cast<int>(product.m), static_cast<int>(product.n),
                             static_cast<int>(product.k)};
  arguments.mainloop.ptr_A = static_cast<const Element*>(product.a.data);
  arguments.mainloop.dA = stride_with<typename Kernel::StrideA>(pitch_of(product.a));
  arguments.mainloop.ptr_B = static_cast<const Element*>(product.b.data);
  arguments.mainloop.dB = stride_with<typename Kernel::StrideB>(pitch_of(product.b));
  arguments.mainloop.mma_promotion_interval = promotion_interval;
  arguments.epilogue.thread = {{}, {product.bias}, product.options};
  arguments.epilogue.ptr_D = static_cast<Result*>(product.c.data);
  arguments.epilogue.dD = stride_with<typename Kernel::StrideD>(product.c.row_stride);
  arguments.hw_info.device_id = device;
  arguments.hw_info.sm_count =
      cutlass::KernelHardwareInfo::query_device_multiprocessor_count(device);
  arguments.scheduler.max_swizzle_size = plan_swizzle(
      ceil_div(product.m, cute::size<0>(Tile())), ceil_div(product.n, cute::size<1>(Tile())),
      cute::size<0>(Cluster()), arguments.hw_info.sm_count);

  check_status(Gemm::can_implement(arguments));
  check_status(Gemm().run(arguments, nullptr, stream));
}

}  // namespace WAVETILE_TILE
}  // namespace wavetile::cuda::sm90

namespace wavetile::cuda {

template <class Element, class Result, TileSize Size>
void launch_sm90_product(const Product& product, int device, cudaStream_t stream) {
  with_layouts(product, [&](auto a, auto b) {
    sm90::launch<CutlassElement<Element>, CutlassElement<Result>, decltype(a), decltype(b)>(
        product, device, stream);
  });
}

template void launch_sm90_product<WAVETILE_ELEMENT, WAVETILE_RESULT, TileSize::WAVETILE_TILE>(
    const Product&, int, cudaStream_t);

}  // namespace wavetile::cuda
