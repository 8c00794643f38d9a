#include <cstdio>

#include "square.h"
#include "tikicpulib.h"

int main() {
  constexpr size_t length = size_t{BLOCKS} * BLOCK_LENGTH;
  auto* x = static_cast<float*>(AscendC::GmAlloc(length * sizeof(float)));
  auto* y = static_cast<float*>(AscendC::GmAlloc(length * sizeof(float)));
  for (size_t i = 0; i < length; ++i) x[i] = static_cast<float>(i % 1000);

  AscendC::SetKernelMode(KernelMode::AIV_MODE);
  ICPU_RUN_KF(square, BLOCKS, reinterpret_cast<uint8_t*>(x), reinterpret_cast<uint8_t*>(y));

  size_t wrong = 0;
  for (size_t i = 0; i < length; ++i) wrong += y[i] == x[i] * x[i] ? 0 : 1;
  std::printf("%zu of %zu are wrong\n", wrong, length);
  AscendC::GmFree(x);
  AscendC::GmFree(y);
  return wrong == 0 ? 0 : 1;
}
