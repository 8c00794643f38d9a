// How many kernels the vendor's build compiles for one family of chips. It makes a binary for each
// of an OpDef's combinations of types. That has every selected key, unless the key's type is tied
// to an input: then it has only the selections whose first type is that input's.
#include <gtest/gtest.h>

#include "ascendc/host_api/tiling/template_argument.h"
#include "package/operator.h"

namespace wavetile::test {
namespace {

/// The values of each field of a key. The first field is the type.
using Fields = std::vector<std::vector<int>>;
constexpr int first_input = -1;

// The host's macros drop the selections, so these read the headers as the kernels' build does.
#undef ASCENDC_TPL_ARGS_DECL
#undef ASCENDC_TPL_DATATYPE_DECL
#undef ASCENDC_TPL_BOOL_DECL
#undef ASCENDC_TPL_DATATYPE_SEL
#undef ASCENDC_TPL_BOOL_SEL
#undef ASCENDC_TPL_ARGS_SEL
#undef ASCENDC_TPL_SEL
#define ASCENDC_TPL_INPUT(index) (first_input - (index))
#define ASCENDC_TPL_DATATYPE_DECL(name, ...) std::vector<int>({__VA_ARGS__})
#define ASCENDC_TPL_BOOL_DECL ASCENDC_TPL_DATATYPE_DECL
#define ASCENDC_TPL_DATATYPE_SEL ASCENDC_TPL_DATATYPE_DECL
#define ASCENDC_TPL_BOOL_SEL ASCENDC_TPL_DATATYPE_DECL
#define ASCENDC_TPL_ARGS_DECL(name, ...) \
  inline const Fields declared { __VA_ARGS__ }
#define ASCENDC_TPL_ARGS_SEL(...) Fields({__VA_ARGS__})
#define ASCENDC_TPL_SEL(...) \
  inline const std::vector<Fields> selections { __VA_ARGS__ }

namespace asin_grad {
#include "op_kernel/asin_grad_tiling_key.h"
}
namespace sigmoid {
#include "op_kernel/inplace_sigmoid_tiling_key.h"
}
namespace matmul_activation {
#include "op_kernel/matmul_activation_tiling_key.h"
}
namespace matmul_bias {
#include "op_kernel/matmul_bias_tiling_key.h"
}
namespace transducer {
#include "op_kernel/optimized_transducer_tiling_key.h"
}

/// It also expects each binary to have all the keys that tiling can give for its type, and no
/// other.
std::size_t count_kernels(const char* name, const Fields& declared,
                          const std::vector<Fields>& selections) {
  const bool is_tied = std::ranges::count(declared[0], first_input) == 1;
  std::size_t kernels = 0;
  for (const ge::DataType type : sim::find_operator(name).inputs[0].types) {
    EXPECT_EQ(std::ranges::count(declared[0], static_cast<int>(type)), 1) << name;
    std::vector<Fields> compiled;
    for (const Fields& selection : selections) {
      if (is_tied && selection[0][0] != type) continue;
      compiled.push_back(selection);
      std::size_t keys = 1;
      for (const std::vector<int>& values : selection) keys *= values.size();
      kernels += keys;
    }
    Fields needed = declared;
    needed[0] = {type};
    EXPECT_EQ(compiled, std::vector<Fields>{needed}) << name;
  }
  return kernels;
}

TEST(Package, CompilesOnlyTheKernelsThatCanBeLaunched) {
  EXPECT_EQ(count_kernels("AsinGrad", asin_grad::declared, asin_grad::selections), 3);
  for (const char* name : {"InplaceSigmoid", "InplaceSigmoidNearest"})
    EXPECT_EQ(count_kernels(name, sigmoid::declared, sigmoid::selections), 6);
  EXPECT_EQ(
      count_kernels("MatmulActivation", matmul_activation::declared, matmul_activation::selections),
      20);
  EXPECT_EQ(count_kernels("MatmulBias", matmul_bias::declared, matmul_bias::selections), 8);
  for (const char* name : {"OptimizedTransducer", "OptimizedTransducerV2"})
    EXPECT_EQ(count_kernels(name, transducer::declared, transducer::selections), 3);
  EXPECT_EQ(sim::all_operators().size(), 7);
}

}  // namespace
}  // namespace wavetile::test
