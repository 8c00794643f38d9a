#include <cmath>

#include "harness.h"
#include "op_kernel/asin_grad.cpp"  // NOLINT(bugprone-suspicious-include): a template.
#include "op_kernel/inplace_sigmoid.h"
#include "vector_kernels.h"

namespace wavetile::bench {
namespace {

constexpr int64_t vector_cores = 48;
constexpr double cycles_per_microsecond = 1850;

template <class T>
Timed time_asin_grad(ge::DataType type, int64_t length,
                     const sim::Soc& chip = chip_with(vector_cores)) {
  const gert::TensorInfo tensor{{length}, type};
  const gert::TilingContext context = Operator("AsinGrad", {tensor, tensor}).infer_and_tile(chip);
  const int64_t bytes = length * ge::GetSizeByDataType(type);
  const Memory y(bytes);
  const Memory dy(bytes);
  const Memory z(bytes);
  const auto kernel = [&](uint8_t*, uint8_t*) {
    RunAsinGrad<T>(y, dy, z, context.tiling_as<AsinGradTilingData>());
  };
  return {modelled([&] { launch(context, kernel); }), context.blocks};
}

template <class T>
Timed time_sigmoid(ge::DataType type, int64_t length,
                   const sim::Soc& chip = chip_with(vector_cores)) {
  const gert::TilingContext context =
      Operator("InplaceSigmoid", {gert::TensorInfo{{length}, type}}).infer_and_tile(chip);
  const Memory x(length * ge::GetSizeByDataType(type));
  const auto kernel = [&](uint8_t*, uint8_t*) {
    RunSigmoid<T, RoundMode::CAST_TRUNC>(x, x, context.tiling_as<InplaceSigmoidTilingData>());
  };
  return {modelled([&] { launch(context, kernel); }), context.blocks};
}

/// The fastest of the published Adds, moving `bytes` in all.
double time_add(int64_t bytes) {
  const int64_t length = bytes / 3 / 2;
  const Memory x(length * 2);
  const Memory y(length * 2);
  const Memory z(length * 2);
  return modelled([&] {
    sim::launch(vector_cores, [&] { add(x, y, z, length, {16256, 2, true}); });
  });
}

/// `cycles` is what the vector unit needs for 64 elements at its peak rates.
void report(const std::string& name, int64_t length, double time, int64_t bytes, double cycles) {
  const double add_time = time_add(bytes);
  const double vector_time =
      static_cast<double>(length) / 64 / vector_cores * cycles / cycles_per_microsecond;
  const double share = std::max(add_time, vector_time) / time;
  print_row({name + ", 2^" + std::to_string(std::ilogb(length)), number(time), number(add_time),
             number(vector_time), number(100 * share, 0) + '%'});
}

template <class T>
void report_both(const std::string& name, ge::DataType type, int64_t length) {
  const int64_t bytes = length * ge::GetSizeByDataType(type);
  const double cast = sizeof(T) == 2 ? 1 : 0;
  // Four simple instructions, Sqrt and Div; and two simple ones, Exp and Div.
  report("AsinGrad " + name, length, time_asin_grad<T>(type, length).microseconds, 3 * bytes,
         8 + 3 * cast);
  report("InplaceSigmoid " + name, length, time_sigmoid<T>(type, length).microseconds, 2 * bytes,
         6 + 2 * cast);
}

}  // namespace

void time_elementwise() {
  print_heading(
      "Element-wise operators, in modelled microseconds",
      {"Case", "Time", "Add on the same bytes", "Vector unit's limit", "Of the lower rate"});
  for (const int64_t length : {1 << 24, 1 << 26}) {
    report_both<float>("float", ge::DT_FLOAT, length);
    report_both<half>("half", ge::DT_FLOAT16, length);
  }
  report_both<bfloat16_t>("bfloat16", ge::DT_BF16, 1 << 24);
}

Timed time_small_asin_grad(int64_t length, const sim::Soc& chip) {
  return time_asin_grad<float>(ge::DT_FLOAT, length, chip);
}

Timed time_small_sigmoid(int64_t length, const sim::Soc& chip) {
  return time_sigmoid<half>(ge::DT_FLOAT16, length, chip);
}

}  // namespace wavetile::bench
