#include "vector_samples.h"

using namespace AscendC;

namespace {

template <class T>
__aicore__ inline GlobalTensor<T> tensor_at(GM_ADDR address) {
  GlobalTensor<T> tensor;
  tensor.SetGlobalBuffer(reinterpret_cast<__gm__ T*>(address));
  return tensor;
}

}  // namespace

extern "C" __global__ __aicore__ void shift(GM_ADDR x, GM_ADDR row, GM_ADDR column, GM_ADDR y,
                                            GM_ADDR tiling) {
  REGISTER_TILING_DEFAULT(RowsTilingData);
  GET_TILING_DATA(sizes, tiling);
  const uint32_t length = sizes.rows * sizes.columns;
  const auto count = static_cast<int32_t>(length);
  const auto bytes = static_cast<uint32_t>(length * sizeof(float));
  TPipe pipe;
  TBuf<TPosition::VECCALC> buffer;
  pipe.InitBuffer(buffer, 4 * bytes);
  const LocalTensor<float> values = buffer.Get<float>(length);
  const LocalTensor<float> rowValues = buffer.GetWithOffset<float>(sizes.columns, bytes);
  const LocalTensor<float> columnValues = buffer.GetWithOffset<float>(sizes.rows, 2 * bytes);
  const LocalTensor<float> spread = buffer.GetWithOffset<float>(length, 3 * bytes);
  DataCopy(values, tensor_at<float>(x), length);
  DataCopy(rowValues, tensor_at<float>(row), sizes.columns);
  DataCopy(columnValues, tensor_at<float>(column), sizes.rows);
  const TEventID loaded = GetTPipePtr()->FetchEventID(HardEvent::MTE2_V);
  SetFlag<HardEvent::MTE2_V>(loaded);
  WaitFlag<HardEvent::MTE2_V>(loaded);

  const uint32_t shape[] = {sizes.rows, sizes.columns};
  const uint32_t rowShape[] = {1, sizes.columns};
  const uint32_t columnShape[] = {sizes.rows, 1};
  Broadcast<float, 2, 0>(spread, rowValues, shape, rowShape);
  Add(values, values, spread, count);
  BroadCast<float, 2, 1>(spread, columnValues, shape, columnShape);
  Sub(values, values, spread, count);
  pipe_barrier(PIPE_V);
  Relu(values, values, count);
  DataCopy(spread, values, length);

  const TEventID computed = pipe.AllocEventID<HardEvent::V_MTE3>();
  SetFlag<HardEvent::V_MTE3>(computed);
  WaitFlag<HardEvent::V_MTE3>(computed);
  pipe.ReleaseEventID<HardEvent::V_MTE3>(computed);
  DataCopy(tensor_at<float>(y), spread, length);
}

extern "C" __global__ __aicore__ void reduce(GM_ADDR x, GM_ADDR y) {
  InitSocState();
  const LocalTensor<float> values(TPosition::VECIN, 0, 128);
  const LocalTensor<float> results(TPosition::VECOUT, 512, 32);
  const LocalTensor<float> scratch(TPosition::VECCALC, 1024, 64);
  DataCopy(values, tensor_at<float>(x), 128);
  PipeBarrier<PIPE_ALL>();
  ReduceSum(results, values, scratch, 64, 2, 8);
  ReduceMin(results[8], values, scratch, 128, true);
  BlockReduceSum(results[16], values, 1, 64, 1, 1, 8);
  WholeReduceMin(results[24], values, 64, 2, 1, 1, 8, ReduceOrder::ORDER_ONLY_VALUE);
  PipeBarrier<PIPE_ALL>();
  DataCopy(tensor_at<float>(y), results, 32);
}

extern "C" __global__ __aicore__ void talk(GM_ADDR x, GM_ADDR y) {
  TPipe pipe;
  TQueBind<TPosition::VECIN, TPosition::VECOUT, 1> queue;
  pipe.InitBuffer(queue, 1, 64);
  LocalTensor<half> values = queue.AllocTensor<half>();
  DataCopy(values, tensor_at<half>(x), 16);
  queue.EnQue(values);
  values = queue.DeQue<half>();
  AscendC::printf("block %d has %.2f\n", static_cast<int>(GetBlockIdx()), values.GetValue(1));
  DumpTensor(values, 7, 17);
  DataCopy(tensor_at<half>(y), values, 16);
  queue.FreeTensor(values);
}
