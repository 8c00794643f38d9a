#include "../op_kernel/scaled_sum_tiling_data.h"
#include "register/op_impl_registry.h"
#include "tiling/platform/platform_ascendc.h"
#include "util/math_util.h"

// Last, since the vendor's header for tiling keys does not declare the types' codes.
#include "../op_kernel/scaled_sum_tiling_key.h"

namespace optiling {

static ge::graphStatus Tile(gert::TilingContext* context) {
  const platform_ascendc::PlatformAscendC platform(context->GetPlatformInfo());
  auto* tiling = context->GetTilingData<ScaledSumTiling>();
  tiling->length = context->GetInputShape(0)->GetStorageShape().GetShapeSize();
  tiling->alpha = *context->GetAttrs()->GetFloat(0);
  const int64_t tiles = Ops::Base::CeilDiv(tiling->length, SCALED_SUM_TILE);
  context->SetBlockDim(std::min<int64_t>(tiles, platform.GetCoreNumAiv()));
  ASCENDC_TPL_SEL_PARAM(context, context->GetInputDesc(0)->GetDataType(), tiling->alpha != 1);
  return ge::GRAPH_SUCCESS;
}

IMPL_OP_OPTILING(ScaledSum).Tiling(Tile);

}  // namespace optiling
