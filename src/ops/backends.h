// The back ends that are built in.
#pragma once

#include <span>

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
  /// Whether the checks may read a tensor's values.
  bool (*is_on_host)(const ConstTensorView& view);
};

std::span<const BackendTable> built_backends();

/// Null if it is not built in, which `Checker::context` refuses.
const BackendTable* find_backend(const Context& context);

}  // namespace wavetile
