// Wrong on purpose: nothing stops a copy in from overwriting a tile that is still being copied out.
#include "square.h"

constexpr uint32_t TILE = 4096;

extern "C" __global__ __aicore__ void square(GM_ADDR x, GM_ADDR y) {
  AscendC::GlobalTensor<float> xGm;
  AscendC::GlobalTensor<float> yGm;
  xGm.SetGlobalBuffer(reinterpret_cast<__gm__ float*>(x) + AscendC::GetBlockIdx() * BLOCK_LENGTH);
  yGm.SetGlobalBuffer(reinterpret_cast<__gm__ float*>(y) + AscendC::GetBlockIdx() * BLOCK_LENGTH);
  AscendC::TPipe pipe;
  AscendC::TBuf<AscendC::TPosition::VECCALC> buffer;
  pipe.InitBuffer(buffer, TILE * sizeof(float));
  const AscendC::LocalTensor<float> tile = buffer.Get<float>();

  for (uint32_t start = 0; start < BLOCK_LENGTH; start += TILE) {
    AscendC::DataCopy(tile, xGm[start], TILE);
    AscendC::SetFlag<AscendC::HardEvent::MTE2_V>(EVENT_ID0);
    AscendC::WaitFlag<AscendC::HardEvent::MTE2_V>(EVENT_ID0);
    AscendC::Mul(tile, tile, tile, TILE);
    AscendC::SetFlag<AscendC::HardEvent::V_MTE3>(EVENT_ID0);
    AscendC::WaitFlag<AscendC::HardEvent::V_MTE3>(EVENT_ID0);
    AscendC::DataCopy(yGm[start], tile, TILE);
  }
}
