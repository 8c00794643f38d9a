// As libcuda.so.1, this is a driver with no GPU, for the CUDA release in WAVETILE_TEST_DRIVER, such
// as 12040 for 12.4.
#include <cstdlib>

extern "C" int cuDriverGetVersion(int* version) {
  const char* release = std::getenv("WAVETILE_TEST_DRIVER");
  *version = release != nullptr ? static_cast<int>(std::strtol(release, nullptr, 10)) : 0;
  return 0;
}
