// With two buffers in each queue, one tile is copied while another is computed.
#include "square.h"

constexpr uint32_t TILE = 4096;

extern "C" __global__ __aicore__ void square(GM_ADDR x, GM_ADDR y) {
  AscendC::GlobalTensor<float> xGm;
  AscendC::GlobalTensor<float> yGm;
  xGm.SetGlobalBuffer(reinterpret_cast<__gm__ float*>(x) + AscendC::GetBlockIdx() * BLOCK_LENGTH);
  yGm.SetGlobalBuffer(reinterpret_cast<__gm__ float*>(y) + AscendC::GetBlockIdx() * BLOCK_LENGTH);
  AscendC::TPipe pipe;
  AscendC::TQue<AscendC::TPosition::VECIN, 1> inputs;
  AscendC::TQue<AscendC::TPosition::VECOUT, 1> outputs;
  pipe.InitBuffer(inputs, 2, TILE * sizeof(float));
  pipe.InitBuffer(outputs, 2, TILE * sizeof(float));

  for (uint32_t start = 0; start < BLOCK_LENGTH; start += TILE) {
    AscendC::LocalTensor<float> input = inputs.AllocTensor<float>();
    AscendC::DataCopy(input, xGm[start], TILE);
    inputs.EnQue(input);

    input = inputs.DeQue<float>();
    AscendC::LocalTensor<float> output = outputs.AllocTensor<float>();
    AscendC::Mul(output, input, input, TILE);
    outputs.EnQue(output);
    inputs.FreeTensor(input);

    output = outputs.DeQue<float>();
    AscendC::DataCopy(yGm[start], output, TILE);
    outputs.FreeTensor(output);
  }
}
