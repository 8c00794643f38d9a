#pragma once

#include "kernel_operator.h"

struct RowsTilingData {
  uint32_t rows;
  uint32_t columns;
};

/// y = relu(x + row - column), where the row is repeated downwards and the column across.
extern "C" __global__ __aicore__ void shift(GM_ADDR x, GM_ADDR row, GM_ADDR column, GM_ADDR y,
                                            GM_ADDR tiling);
/// Reduces 128 floats in four ways: the sum; the minimum and its index; the sums of the first eight
/// data blocks; and the minimum of each 64. Each gets eight floats, and leaves the rest unwritten.
extern "C" __global__ __aicore__ void reduce(GM_ADDR x, GM_ADDR y);
/// Copies 16 halves, and prints on the way.
extern "C" __global__ __aicore__ void talk(GM_ADDR x, GM_ADDR y);
