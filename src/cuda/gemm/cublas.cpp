#include "cuda/gemm/cublas.h"

#include "core/shared_library.h"
#include "cuda/device.h"

namespace wavetile::cuda {
namespace {

/// cuBLAS has a runtime of its own, so its release need not be ours. It is the newest that is
/// installed and that the driver runs.
SharedLibrary open_library() {
  const auto file_of = [](int major) { return message("libcublas.so.", major); };
  const auto loads = [&](int major) { return SharedLibrary::can_load(file_of(major)); };
  const bool is_12 = driver_version() / 1000 == 12 || (!loads(13) && loads(12));
  return {file_of(is_12 ? 12 : 13), "backend cuda cannot load cuBLAS for its products",
          message("put the CUDA toolkit's libraries on LD_LIBRARY_PATH, or run `pip install ",
                  is_12 ? "nvidia-cublas-cu12`" : "nvidia-cublas`")};
}

Cublas load() {
  const SharedLibrary library = open_library();
  Cublas functions{};
  library.find(functions.create, "cublasCreate_v2");
  library.find(functions.set_stream, "cublasSetStream_v2");
  library.find(functions.gemm, "cublasGemmEx");
  library.find(functions.describe, "cublasGetStatusName");
  return functions;
}

}  // namespace

const Cublas& cublas() {
  static const Cublas functions = load();
  return functions;
}

}  // namespace wavetile::cuda
