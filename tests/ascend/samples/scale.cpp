// It names no tiling struct and no type: the build supplies both, as the vendor's does.
#include "kernel_operator.h"

using namespace AscendC;

extern "C" __global__ __aicore__ void scale(GM_ADDR x, GM_ADDR y, GM_ADDR tiling) {
  GET_TILING_DATA(tilingData, tiling);
  GlobalTensor<DTYPE_X> xGm;
  GlobalTensor<DTYPE_X> yGm;
  xGm.SetGlobalBuffer(reinterpret_cast<__gm__ DTYPE_X*>(x) + block_idx * tilingData.length);
  yGm.SetGlobalBuffer(reinterpret_cast<__gm__ DTYPE_X*>(y) + block_idx * tilingData.length);
  LocalMemAllocator<Hardware::UB> allocator;
  const LocalTensor<DTYPE_X> tile = allocator.Alloc<DTYPE_X, 256>();
  const auto bytes = static_cast<uint16_t>(tilingData.length * sizeof(DTYPE_X));

  DataCopyPad(tile, xGm, DataCopyParams{1, bytes, 0, 0}, DataCopyPadParams{false, 0, 0, 0});
  PipeBarrier<PIPE_ALL>();
  const DTYPE_X factor = tilingData.factors[TILING_KEY_IS(1) ? 1 : 0];
  Muls(tile, tile, factor, static_cast<int32_t>(tilingData.length));
  PipeBarrier<PIPE_ALL>();
  DataCopyPad(yGm, tile, DataCopyParams{1, bytes, 0, 0});
}
