#pragma once

#include <cstdint>
#include <optional>

#include "wavetile/activation.h"
#include "wavetile/context.h"
#include "wavetile/tensor_view.h"

namespace wavetile {

struct MatmulOptions {
  Activation activation = Activation::none;
  float alpha = 0.001F;  ///< leaky_relu's slope below zero.
};

/// c = activation(a b + bias).
///
/// a is [..., M, K] and b is [K, N], both float32, both float16 or both bfloat16. bias is [N],
/// and c is [..., M, N], each in float32 or their type. c overlaps no input. Before the activation,
/// and for K <= 4096, the error is at most 2^-17 (sum |a b| + |bias|), except on cuda, where the
/// product has cuBLAS's error. A 16-bit c is the float32 one, rounded once. On cpu, the bits
/// do not depend on the thread count, but a row's last bits may depend on M and on b's layout.
void matmul(ConstTensorView a, ConstTensorView b, std::optional<ConstTensorView> bias, TensorView c,
            const MatmulOptions& options = {}, const Context& context = {});

}  // namespace wavetile
