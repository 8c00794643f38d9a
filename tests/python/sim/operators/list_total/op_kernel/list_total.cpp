// Each core adds one term, atomically.
#include "kernel_operator.h"

using namespace AscendC;

__aicore__ inline void AddTerm(__gm__ DTYPE_X* term, float weight, GM_ADDR total, uint32_t length) {
  GlobalTensor<DTYPE_X> from;
  GlobalTensor<DTYPE_TOTAL> to;
  from.SetGlobalBuffer(term);
  to.SetGlobalBuffer(reinterpret_cast<__gm__ DTYPE_TOTAL*>(total));
  const LocalTensor<DTYPE_X> values(TPosition::VECCALC, 0, 1024);
  const DataCopyExtParams bytes{1, static_cast<uint32_t>(length * sizeof(DTYPE_X)), 0, 0, 0};
  DataCopyPad(values, from, bytes, {});
  PipeBarrier<PIPE_ALL>();
  Muls(values, values, static_cast<DTYPE_X>(weight), static_cast<int32_t>(length));
  PipeBarrier<PIPE_ALL>();
  SetAtomicAdd<DTYPE_TOTAL>();
  DataCopyPad(to, values, bytes);
  SetAtomicNone();
  PipeBarrier<PIPE_ALL>();
}

extern "C" __global__ __aicore__ void list_total(GM_ADDR x, GM_ADDR bias, GM_ADDR total,
                                                 GM_ADDR workspace, GM_ADDR tiling) {
  GET_TILING_DATA(plan, tiling);
  static_assert((ORIG_DTYPE_X == DT_FLOAT) == (sizeof(DTYPE_X) == 4));
  const float weight = plan.weights.values[GetBlockIdx()];
  AddTerm(ListTensorDesc(x).GetDataPtr<DTYPE_X>(GetBlockIdx()), plan.negates ? -weight : weight,
          total, plan.length);
  if (TILING_KEY_IS(2) && GetBlockIdx() == 0)
    AddTerm(reinterpret_cast<__gm__ DTYPE_BIAS*>(bias), 1, total, plan.length);
}
