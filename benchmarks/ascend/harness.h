// Launches kernels on the timing model, and prints tables in Markdown.
#pragma once

#include <functional>

#include "package/operator.h"
#include "wavetile/sim/trace.h"

namespace wavetile::bench {

using test::floats;
using test::halves;
using test::integers;
using test::Operator;

/// Device memory. It holds zeros by default, since no modelled time depends on the values.
class Memory {
 public:
  explicit Memory(std::int64_t bytes);
  Memory(const void* contents, std::size_t bytes);

  operator uint8_t*() const { return static_cast<uint8_t*>(memory_.get()); }

 private:
  std::unique_ptr<void, aclError (*)(void*)> memory_;
};

/// Launches code from ascend/op_kernel as it is built, with auto-sync off.
void launch(uint32_t blocks, const std::function<void()>& kernel,
            std::span<uint8_t> workspace = {});
/// The same, as its tiling says. The kernel gets the user workspace and the tiling data.
void launch(const gert::TilingContext& tiling,
            const std::function<void(uint8_t*, uint8_t*)>& kernel);

/// The microseconds that `launches` take, from an empty L2.
double modelled(const std::function<void()>& launches,
                const sim::Soc& chip = sim::find_soc("Ascend910B1"));

void print_heading(const char* title, std::initializer_list<std::string> columns);
void print_row(std::initializer_list<std::string> cells);
std::string number(double value, int decimals = 1);
/// A ratio of 1.05 is "+5.0%".
std::string change(double ratio, int decimals = 1);

/// An Ascend910B1 on which tiling sees only this many vector cores.
sim::Soc chip_with(uint32_t cores);

struct Timed {
  double microseconds;
  uint32_t cores;
};
Timed time_small_asin_grad(std::int64_t length, const sim::Soc& chip);
Timed time_small_sigmoid(std::int64_t length, const sim::Soc& chip);
Timed time_small_matmul(std::int64_t side, const sim::Soc& chip);
Timed time_small_transducer(const std::array<int32_t, 4>& shape, const sim::Soc& chip);

/// Throws std::runtime_error, after the table, if a modelled time is outside its margin.
void compare_with_published();
void compare_with_built_in_add();
void compare_with_built_in_matmul();
void time_elementwise();
void time_small_inputs();
void time_matmul();
void time_transducer();

}  // namespace wavetile::bench
