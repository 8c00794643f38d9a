// Through plain pointers, as the device allows.
#include "kernel_operator.h"

__global__ __aicore__ void nonzero_places(int32_t* x, GM_ADDR limit, int32_t* calls,
                                          int32_t* places, int32_t* callsOut, uint64_t* shapes,
                                          GM_ADDR workspace, int64_t* tiling) {
  uint64_t found = 0;
  for (int32_t i = 0; i < *tiling; ++i) {
    if (x[i] != 0) places[found++] = i;
  }
  shapes[0] = 1;
  shapes[1] = found;
  *callsOut = *calls + 1;
}
