// The only source that differs between builds with and without CUDA.
#include "ops/backends.h"

#include <algorithm>

#include "aclnn/backend.h"
#include "cuda/backend.h"

namespace wavetile {
namespace {

bool always_on_host(const ConstTensorView& /*view*/) { return true; }

constexpr BackendTable tables[] = {
    {Backend::cpu, cpu::asin_grad, cpu::sigmoid_, cpu::matmul, cpu::rnnt_forward,
     cpu::rnnt_backward, cpu::rnnt_loss_and_grad, always_on_host},
    {Backend::ascend_sim, aclnn::asin_grad, aclnn::sigmoid_, aclnn::matmul, aclnn::rnnt_forward,
     aclnn::rnnt_backward, aclnn::rnnt_loss_and_grad, always_on_host},
#ifdef WAVETILE_CUDA
    {Backend::cuda, cuda::asin_grad, cuda::sigmoid_, cuda::matmul, cuda::rnnt_forward,
     cuda::rnnt_backward, cuda::rnnt_loss_and_grad, cuda::is_on_host},
#endif
};

}  // namespace

std::span<const BackendTable> built_backends() { return tables; }

const BackendTable* find_backend(const Context& context) {
  const auto* found = std::ranges::find(tables, context.backend, &BackendTable::backend);
  return found != std::end(tables) ? found : nullptr;
}

std::vector<std::string> gpus() {
#ifdef WAVETILE_CUDA
  return cuda::device_names();
#else
  return {};
#endif
}

}  // namespace wavetile
