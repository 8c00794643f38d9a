// The back ends that are built in.
#pragma once

#include <algorithm>
#include <array>

#include "aclnn/backend.h"
#include "cpu/backend.h"

namespace wavetile {

struct BackendTable {
  Backend backend;
  decltype(&cpu::asin_grad) asin_grad;
  decltype(&cpu::sigmoid_) sigmoid_;
  decltype(&cpu::matmul) matmul;
  decltype(&cpu::rnnt_forward) rnnt_forward;
  decltype(&cpu::rnnt_backward) rnnt_backward;
  decltype(&cpu::rnnt_loss_and_grad) rnnt_loss_and_grad;
};

inline constexpr std::array built_backends{
    BackendTable{Backend::cpu, cpu::asin_grad, cpu::sigmoid_, cpu::matmul, cpu::rnnt_forward,
                 cpu::rnnt_backward, cpu::rnnt_loss_and_grad},
    BackendTable{Backend::ascend_sim, aclnn::asin_grad, aclnn::sigmoid_, aclnn::matmul,
                 aclnn::rnnt_forward, aclnn::rnnt_backward, aclnn::rnnt_loss_and_grad}};

/// Null if it is not built in, which `Checker::context` refuses.
inline const BackendTable* find_backend(const Context& context) {
  const auto* found = std::ranges::find(built_backends, context.backend, &BackendTable::backend);
  return found != built_backends.end() ? found : nullptr;
}

}  // namespace wavetile
