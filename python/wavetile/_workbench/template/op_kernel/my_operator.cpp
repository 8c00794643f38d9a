// MyOperator on a vector core, which works through its share of the elements a tile at a time.
#include "kernel_operator.h"
#include "my_operator_tiling.h"

using AscendC::GlobalTensor;
using AscendC::LocalTensor;
using AscendC::TPosition;

// How many tiles each queue has room for. With 2, one is copied while another is computed.
constexpr uint8_t BUFFERS = 1;

template <typename T>
class MyOperatorKernel {
 public:
  __aicore__ inline void Init(AscendC::TPipe& pipe, GM_ADDR x, GM_ADDR y, GM_ADDR z,
                              const MyOperatorTilingData& tiling) {
    const int64_t offset = AscendC::GetBlockIdx() * tiling.coreLength;
    length = Smaller(tiling.coreLength, tiling.length - offset);
    tileLength = tiling.tileLength;
    xGm.SetGlobalBuffer(reinterpret_cast<__gm__ T*>(x) + offset, length);
    yGm.SetGlobalBuffer(reinterpret_cast<__gm__ T*>(y) + offset, length);
    zGm.SetGlobalBuffer(reinterpret_cast<__gm__ T*>(z) + offset, length);
    pipe.InitBuffer(xQueue, BUFFERS, tileLength * sizeof(T));
    pipe.InitBuffer(yQueue, BUFFERS, tileLength * sizeof(T));
    pipe.InitBuffer(zQueue, BUFFERS, tileLength * sizeof(T));
    if constexpr (!IS_FLOAT) pipe.InitBuffer(floats, 3 * tileLength * sizeof(float));
  }

  __aicore__ inline void Process() {
    for (int64_t start = 0; start < length; start += tileLength) {
      const auto count = static_cast<int32_t>(Smaller(tileLength, length - start));
      CopyIn(xQueue, xGm[start], count);
      CopyIn(yQueue, yGm[start], count);
      Compute(count);
      CopyOut(zGm[start], count);
    }
  }

 private:
  using InputQueue = AscendC::TQue<TPosition::VECIN, 1>;
  using Floats = LocalTensor<float>;
  static constexpr bool IS_FLOAT = sizeof(T) == sizeof(float);

  // The operator's arithmetic. It may overwrite x and y.
  __aicore__ inline void Formula(const Floats& z, const Floats& x, const Floats& y, int32_t count) {
    AscendC::Add(z, x, y, count);
  }

  // The 16-bit types are computed as float. That is more exact, and bfloat16 has no arithmetic.
  __aicore__ inline void Compute(int32_t count) {
    LocalTensor<T> x = xQueue.DeQue<T>();
    LocalTensor<T> y = yQueue.DeQue<T>();
    LocalTensor<T> z = zQueue.AllocTensor<T>();
    if constexpr (IS_FLOAT) {
      Formula(z, x, y, count);
    } else {
      const Floats wideX = floats.Get<float>();
      const Floats wideY = wideX[tileLength];
      const Floats wideZ = wideY[tileLength];
      AscendC::Cast(wideX, x, AscendC::RoundMode::CAST_NONE, count);
      AscendC::Cast(wideY, y, AscendC::RoundMode::CAST_NONE, count);
      Formula(wideZ, wideX, wideY, count);
      AscendC::Cast(z, wideZ, AscendC::RoundMode::CAST_RINT, count);
    }
    zQueue.EnQue(z);
    xQueue.FreeTensor(x);
    yQueue.FreeTensor(y);
  }

  // Unlike DataCopy, DataCopyPad can move a tail that is not a whole block of 32 bytes.
  __aicore__ inline void CopyIn(InputQueue& queue, const GlobalTensor<T>& source, int32_t count) {
    const LocalTensor<T> tile = queue.AllocTensor<T>();
    AscendC::DataCopyPad(tile, source, OneRow(count), AscendC::DataCopyPadExtParams<T>());
    queue.EnQue(tile);
  }

  __aicore__ inline void CopyOut(const GlobalTensor<T>& destination, int32_t count) {
    LocalTensor<T> tile = zQueue.DeQue<T>();
    AscendC::DataCopyPad(destination, tile, OneRow(count));
    zQueue.FreeTensor(tile);
  }

  __aicore__ inline static AscendC::DataCopyExtParams OneRow(int32_t count) {
    return {1, static_cast<uint32_t>(count * sizeof(T)), 0, 0, 0};
  }

  __aicore__ inline static int64_t Smaller(int64_t a, int64_t b) { return a < b ? a : b; }

  GlobalTensor<T> xGm, yGm, zGm;
  InputQueue xQueue, yQueue;
  AscendC::TQue<TPosition::VECOUT, 1> zQueue;
  AscendC::TBuf<TPosition::VECCALC> floats;
  int64_t length;
  int64_t tileLength;
};

// The build compiles this once for each combination of types, with DTYPE_X as the type of x.
extern "C" __global__ __aicore__ void my_operator(GM_ADDR x, GM_ADDR y, GM_ADDR z,
                                                  GM_ADDR workspace, GM_ADDR tiling) {
  KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_AIV_ONLY);
  REGISTER_TILING_DEFAULT(MyOperatorTilingData);
  GET_TILING_DATA(tilingData, tiling);
  AscendC::TPipe pipe;
  MyOperatorKernel<DTYPE_X> kernel;
  kernel.Init(pipe, x, y, z, tilingData);
  kernel.Process();
}
