#include "kernel_operator.h"
#include "scaled_sum_tiling_data.h"
#include "scaled_sum_tiling_key.h"

using namespace AscendC;

template <typename T>
__aicore__ inline GlobalTensor<T> At(GM_ADDR address, int64_t start) {
  GlobalTensor<T> tensor;
  tensor.SetGlobalBuffer(reinterpret_cast<__gm__ T*>(address) + start);
  return tensor;
}

template <typename T, bool SCALES>
__global__ __aicore__ void scaled_sum(GM_ADDR x, GM_ADDR y, GM_ADDR z, GM_ADDR workspace,
                                      GM_ADDR tiling) {
  REGISTER_TILING_DEFAULT(ScaledSumTiling);
  GET_TILING_DATA(plan, tiling);
  TPipe pipe;
  TQue<TPosition::VECIN, 1> inputs;
  TQue<TPosition::VECOUT, 1> outputs;
  pipe.InitBuffer(inputs, 2, 2 * SCALED_SUM_TILE * sizeof(T));
  pipe.InitBuffer(outputs, 2, SCALED_SUM_TILE * sizeof(T));

  const int64_t step = GetBlockNum() * SCALED_SUM_TILE;
  for (int64_t start = GetBlockIdx() * SCALED_SUM_TILE; start < plan.length; start += step) {
    const auto count = static_cast<int32_t>(min(SCALED_SUM_TILE, plan.length - start));
    const DataCopyExtParams bytes{1, static_cast<uint32_t>(count * sizeof(T)), 0, 0, 0};
    LocalTensor<T> both = inputs.AllocTensor<T>();
    DataCopyPad(both, At<T>(x, start), bytes, {});
    DataCopyPad(both[SCALED_SUM_TILE], At<T>(y, start), bytes, {});
    inputs.EnQue(both);

    both = inputs.DeQue<T>();
    LocalTensor<T> sum = outputs.AllocTensor<T>();
    if constexpr (SCALES)
      Muls(both[SCALED_SUM_TILE], both[SCALED_SUM_TILE], static_cast<T>(plan.alpha), count);
    Add(sum, both, both[SCALED_SUM_TILE], count);
    outputs.EnQue(sum);
    inputs.FreeTensor(both);

    sum = outputs.DeQue<T>();
    DataCopyPad(At<T>(z, start), sum, bytes);
    outputs.FreeTensor(sum);
  }
}
