#include "kernel_operator.h"
#include "round_trip_tiling.h"

#ifndef OFFSET
#define OFFSET 0
#endif

using namespace AscendC;

// Copies 64 floats from x to y. The first core passes them to the second through the workspace.
extern "C" __global__ __aicore__ void round_trip(GM_ADDR x, GM_ADDR y, GM_ADDR workspace,
                                                 GM_ADDR tiling) {
  REGISTER_TILING_DEFAULT(RoundTripTiling);
  GET_TILING_DATA(plan, tiling);
  if (!TILING_KEY_IS(1)) return;
  GlobalTensor<float> in, out, relay;
  in.SetGlobalBuffer((__gm__ float*)x);
  out.SetGlobalBuffer((__gm__ float*)y);
  relay.SetGlobalBuffer((__gm__ float*)GetUserWorkspace(workspace));
  const LocalTensor<float> tile(TPosition::VECCALC, 0, 64);
  if (GetBlockIdx() == 0) {
    DataCopy(tile, in, 64);
    PipeBarrier<PIPE_ALL>();
    Adds(tile, tile, 1.0F + OFFSET, 64);
    Adds(tile, tile, -1.0F, 64);  // Only auto-sync orders this.
    PipeBarrier<PIPE_ALL>();
    DataCopy(relay, tile, 64);
  }
  SyncAll();
  if (GetBlockIdx() == 0) return;
  DataCopy(tile, relay, 64);
  PipeBarrier<PIPE_ALL>();
  if (plan.adds) SetAtomicAdd<float>();
  DataCopy(out, tile, plan.stored);
}
