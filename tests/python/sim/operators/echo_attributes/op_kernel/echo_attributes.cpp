#include "kernel_operator.h"

__global__ __aicore__ void echo_attributes(uint64_t* words, GM_ADDR workspace, GM_ADDR tiling) {
  GET_TILING_DATA(plan, tiling);
  const AscendC::tiling::TCubeTiling& cube = plan.cube;
  words[0] = TILING_KEY_IS(UINT64_MAX - 1);
  words[1] = cube.M;
  std::ranges::copy(plan.words, words + 2);
}
