#include "cuda/gemm/cublas.h"

#include "core/shared_library.h"

namespace wavetile::cuda {
namespace {

SharedLibrary open_release(int major) {
  return {message("libcublas.so.", major), "backend cuda cannot load cuBLAS for its products",
          message("put the CUDA toolkit's libraries on LD_LIBRARY_PATH, or run `pip install ",
                  major == 12 ? "nvidia-cublas-cu12`" : "nvidia-cublas`")};
}

/// cuBLAS has a runtime of its own, so its release need not be ours. Ours comes first, since the
/// driver is known to run that.
SharedLibrary open_library() {
  constexpr int ours = CUDART_VERSION / 1000;
  const int other = ours == 12 ? 13 : 12;
  const auto loads = [](int major) {
    return dlopen(message("libcublas.so.", major).c_str(), RTLD_NOW | RTLD_LOCAL) != nullptr;
  };
  return open_release(loads(ours) || !loads(other) ? ours : other);
}

Cublas load() {
  const SharedLibrary library = open_library();
  Cublas functions{};
  library.find(functions.create, "cublasCreate_v2");
  library.find(functions.set_stream, "cublasSetStream_v2");
  library.find(functions.gemm, "cublasGemmEx");
  library.find(functions.describe, "cublasGetStatusString");
  return functions;
}

}  // namespace

const Cublas& cublas() {
  static const Cublas functions = load();
  return functions;
}

}  // namespace wavetile::cuda
