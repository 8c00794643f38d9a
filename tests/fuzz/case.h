// One call that the fuzzer has made up: valid more often than not, and never an address that is
// wrong in a way that no check could see.
#pragma once

#include <span>
#include <vector>

#include "core/arithmetic.h"
#include "wavetile/wavetile.h"

namespace wavetile::fuzz {

enum class Operator : std::uint8_t {
  asin_grad,
  sigmoid,
  matmul,
  rnnt_loss,
  rnnt_align,
  joiner,
  lattice_loss,
  joint_rnnt_align
};

struct Operand {
  DType dtype;
  Dims shape;
  Dims strides;
  std::size_t buffer;
  Index offset;  ///< In bytes.
  bool is_present;
  bool is_output;
  bool is_absurd;  ///< Its sizes could not be those of any memory.
};

inline constexpr float joint_alpha = -0.5F;
inline constexpr std::uint64_t dropout_seed = 7;

/// A copy owns its own memory, so each back end gets one.
struct Case {
  Operator chosen;
  std::vector<Operand> operands;  ///< In the order of the C++ call's arguments.
  std::vector<std::vector<std::byte>> buffers;
  Rounding rounding;
  MatmulOptions matmul;
  RnntOptions rnnt;
  std::vector<LatticeStep> steps;
  JointActivation joint_activation;
  double dropout;
  std::optional<double> skip_below;
  bool has_two_halves;  ///< The loss goes as a forward and a backward call.

  bool has_joiner() const {
    return chosen == Operator::joiner || chosen == Operator::joint_rnnt_align;
  }

  TensorView view(std::size_t operand);
  std::optional<TensorView> optional_view(std::size_t operand);

  /// The addresses of an operand's elements, in row-major order.
  std::vector<std::byte*> elements(std::size_t operand);
};

Case make_case(std::span<const std::uint8_t> bytes);

double read_value(const std::byte* address, DType dtype);

JointOptions joint_options(const Case& call);

/// Calls the C++ API. Returns the message of its refusal, or nothing.
std::string run(Case& call, const Context& context);

/// Calls aclnn, with the views as they are, and aborts if a kernel faults. False if it refuses.
bool run_aclnn(Case& call);

/// Aborts unless a joiner or an alignment that has run agrees with the float64 reference.
void require_reference_results(Case& call);

[[noreturn]] void report(const Case& call, const std::string& finding);

}  // namespace wavetile::fuzz
