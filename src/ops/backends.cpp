// The only source that differs between builds with and without CUDA.
#include "ops/backends.h"

#include "ascend/backend.h"
#include "cuda/backend.h"

namespace wavetile {
namespace {

constexpr BackendTable tables[] = {
    {.backend = Backend::cpu,
     .takes_durations = true,
     .asin_grad = cpu::asin_grad,
     .sigmoid_ = cpu::sigmoid_,
     .matmul = cpu::matmul,
     .matmul_with_slopes = cpu::matmul_with_slopes,
     .rnnt_loss = cpu::rnnt_loss,
     .rnnt_align = cpu::rnnt_align,
     .joint_rnnt_loss = cpu::joint_rnnt_loss,
     .joint_rnnt_align = cpu::joint_rnnt_align,
     .lattice_loss = cpu::lattice_loss},
    {.backend = Backend::ascend_sim,
     .asin_grad = ascend::asin_grad,
     .sigmoid_ = ascend::sigmoid_,
     .matmul = ascend::matmul,
     .rnnt_loss = ascend::rnnt_loss},
#ifdef WAVETILE_CUDA
    {.backend = Backend::cuda,
     .takes_durations = true,
     .own_memory = DeviceType::cuda,
     .locate = cuda::locate,
     .asin_grad = cuda::asin_grad,
     .sigmoid_ = cuda::sigmoid_,
     .matmul = cuda::matmul,
     .matmul_with_slopes = cuda::matmul_with_slopes,
     .rnnt_loss = cuda::rnnt_loss,
     .rnnt_align = cuda::rnnt_align,
     .joint_rnnt_loss = cuda::joint_rnnt_loss,
     .joint_rnnt_align = cuda::joint_rnnt_align,
     .lattice_loss = cuda::lattice_loss},
#endif
    {.backend = Backend::ascend,
     .own_memory = DeviceType::ascend,
     .locate = ascend::locate,
     .why_absent = ascend::why_absent,
     .asin_grad = ascend::asin_grad,
     .sigmoid_ = ascend::sigmoid_,
     .matmul = ascend::matmul,
     .rnnt_loss = ascend::rnnt_loss},
};

}  // namespace

std::span<const BackendTable> built_backends() { return tables; }

std::vector<std::string> gpus() {
#ifdef WAVETILE_CUDA
  return cuda::device_names();
#else
  return {};
#endif
}

std::string why_cuda_is_unusable([[maybe_unused]] std::optional<int> device) {
#ifdef WAVETILE_CUDA
  return cuda::why_unusable(device);
#else
  return "wavetile was built without its cuda back end: "
#include "why_not_built.txt"
      ;
#endif
}

}  // namespace wavetile
