// Whether the cores that tiling starts pay for themselves.
#include <cmath>

#include "harness.h"

namespace wavetile::bench {
namespace {

void report(const std::string& name, const std::function<Timed(const sim::Soc&)>& time,
            uint32_t cores_per_block = 1) {
  const Timed chosen = time(chip_with(48));
  Timed fewer{INFINITY, 0};
  for (uint32_t cores = cores_per_block; cores < chosen.cores; cores += cores_per_block) {
    const Timed other = time(chip_with(cores));
    if (other.microseconds < fewer.microseconds) fewer = other;
  }
  const bool has_fewer = fewer.cores > 0;
  print_row(
      {name, std::to_string(chosen.cores), number(chosen.microseconds, 2),
       has_fewer ? number(fewer.microseconds, 2) + " on " + std::to_string(fewer.cores) : ""});
}

}  // namespace

void time_small_inputs() {
  print_heading("Small inputs, in modelled microseconds",
                {"Case", "Cores", "Time", "Best with fewer"});
  for (const int64_t length : {1 << 8, 1 << 12, 1 << 16, 1 << 18, 1 << 20, 1 << 22})
    report("AsinGrad, " + std::to_string(length) + " floats",
           std::bind_front(time_small_asin_grad, length));
  for (const int64_t length : {1 << 10, 1 << 14, 1 << 18, 1 << 20})
    report("InplaceSigmoid, " + std::to_string(length) + " halves",
           std::bind_front(time_small_sigmoid, length));
  for (const int64_t side : {64, 128, 256, 512, 1024})
    report("MatmulActivation, " + std::to_string(side) + "³",
           std::bind_front(time_small_matmul, side), 2);
  using Shape = std::array<int32_t, 4>;
  for (const auto& [name, shape] :
       {std::pair("1,6,2,28", Shape{1, 6, 2, 28}), std::pair("4,6,2,28", Shape{4, 6, 2, 28}),
        std::pair("1,20,5,28", Shape{1, 20, 5, 28}), std::pair("1,20,5,500", Shape{1, 20, 5, 500}),
        std::pair("1,50,20,28", Shape{1, 50, 20, 28})})
    report(std::string("OptimizedTransducer, ") + name,
           std::bind_front(time_small_transducer, shape));
}

}  // namespace wavetile::bench
