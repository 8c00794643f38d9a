// Programs written against the first release fill the structs by position, and go on compiling.
#include "joiner.h"

namespace wavetile::test {
namespace {

TEST(Released, FieldsKeepTheirPlaces) {
  static_assert(static_cast<int>(Activation::sinh) == 3);
  constexpr MatmulOptions matmul{Activation::sinh, 0.5F};
  static_assert(matmul.activation == Activation::sinh && matmul.alpha == 0.5F);
#ifdef __cpp_lib_constexpr_vector  // These hold a vector, which in GCC 11 cannot be a constant.
  constexpr RnntOptions loss{1, 2.0F, Reduction::sum, false, 3.0, 4.0, true};
  static_assert(loss.blank == 1 && loss.clamp == 2 && loss.reduction == Reduction::sum &&
                !loss.fused_log_softmax && loss.fastemit_lambda == 3 && loss.delay_penalty == 4 &&
                loss.one_sym_per_frame);
  constexpr AlignOptions align{1, false, true};
  static_assert(align.blank == 1 && !align.fused_log_softmax && align.one_sym_per_frame);
  constexpr JointOptions joint{1, Reduction::sum, JointActivation::relu, 0.5, 2.0F, 3.0, 4.0, true};
  static_assert(joint.blank == 1 && joint.activation == JointActivation::relu &&
                joint.skip_below == 0.5 && joint.clamp == 2 && joint.fastemit_lambda == 3 &&
                joint.delay_penalty == 4 && joint.one_sym_per_frame);
#endif
  constexpr Context context{Backend::cpu, nullptr, nullptr, 2};
  static_assert(context.num_threads == 2);

  float scalar = 0;
  sigmoid_({&scalar, DType::float32, {}, {}}, Rounding::trunc, context);
  EXPECT_EQ(scalar, 0.5F);
}

}  // namespace
}  // namespace wavetile::test
