#pragma once

#include <cstdint>

#include "kernel_operator.h"

constexpr uint32_t BLOCKS = 8;
constexpr uint32_t BLOCK_LENGTH = 32768;

/// y = x * x, for BLOCK_LENGTH floats in each block.
extern "C" __global__ __aicore__ void square(GM_ADDR x, GM_ADDR y);
