// Prints the newest release of CUDA that NVIDIA's driver runs, or nothing if there is no driver.
#include <dlfcn.h>

#include <cstdio>

int main() {
  // Only a driver has this name: the toolkit's stub is libcuda.so.
  void* driver = dlopen("libcuda.so.1", RTLD_LAZY);
  if (driver == nullptr) return 0;
  const auto get_version = reinterpret_cast<int (*)(int*)>(dlsym(driver, "cuDriverGetVersion"));
  int version = 0;
  if (get_version != nullptr && get_version(&version) == 0) {
    std::printf("%d.%d", version / 1000, version % 1000 / 10);
  }
}
