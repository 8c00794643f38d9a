#include "matmul.h"

#include "op_kernel/activation.h"
#include "vector_kernels.h"

namespace wavetile::bench {
namespace {

constexpr uint32_t vector_cores = 48;
// 24 cores multiply 16 x 16 x 16 halves in each of 1850 cycles.
constexpr double peak_products_per_microsecond = 24.0 * 4096 * 1850;

template <class Prepare, class... Arguments>
void call(Prepare prepare, decltype(&aclnnMatmulBias) run, const Arguments&... arguments) {
  uint64_t bytes = 0;
  aclOpExecutor* executor = nullptr;
  ascend::check(prepare(arguments..., &bytes, &executor));
  ascend::check(run(ascend::allocate(bytes).get(), bytes, executor, nullptr));
}

Layer square(int64_t side) { return {{side, side, side}, DType::float16, DType::float32, false}; }

/// All the vector cores activate C in place, from L2 as far as that holds it.
void activate(const Memory& c, int64_t count, ActivationKind activation) {
  MatmulActivationTilingData tiling{};
  tiling.activation = activation;
  tiling.stripLength = 6272;  // Four queue buffers and Sinh's scratch then fill UB.
  launch(vector_cores, [&] {
    TPipe pipe;
    Activator activator;
    activator.Init(pipe, tiling);
    map_floats(pipe, c, c, count, tiling.stripLength,
               std::bind_front(&Activator::Apply, &activator, activation));
  });
}

}  // namespace

Layer::Matrix::Matrix(DType dtype, const Dims& shape)
    : memory(ConstTensorView(nullptr, dtype, shape).element_count() * size_of(dtype)),
      tensor(ascend::describe(memory, dtype, shape, shape,
                              ConstTensorView(nullptr, dtype, shape).strides())) {}

Layer::Layer(const std::array<int64_t, 3>& sizes, DType factors, DType result, bool transposes_b)
    : transposes_b_(transposes_b),
      a_(factors, {sizes[0], sizes[1]}),
      b_(factors, transposes_b ? Dims{sizes[2], sizes[1]} : Dims{sizes[1], sizes[2]}),
      bias_(DType::float32, {sizes[2]}),
      c_(result, {sizes[0], sizes[2]}) {}

void Layer::multiply(ActivationKind activation) const {
  call(aclnnMatmulActivationGetWorkspaceSize, aclnnMatmulActivation, a_.tensor.get(),
       b_.tensor.get(), bias_.tensor.get(), activation, 0.001, false, transposes_b_,
       c_.tensor.get());
}

void Layer::multiply_on_cubes() const {
  call(aclnnMatmulBiasGetWorkspaceSize, aclnnMatmulBias, a_.tensor.get(), b_.tensor.get(),
       bias_.tensor.get(), false, transposes_b_, c_.tensor.get());
}

Timed time_small_matmul(int64_t side, const sim::Soc& chip) {
  const sim::Trace trace(chip);
  square(side).multiply(LEAKY_RELU);
  return {trace.microseconds(), 2 * trace.launches().front().cube_cores};
}

void time_matmul() {
  print_heading("MatmulActivation from halves to floats, in modelled microseconds",
                {"Case", "Time", "Of the cube's peak", "Over no activation", "Unfused"});
  for (const int64_t side : {2048, 3000, 4096, 8192}) {
    const Layer layer = square(side);
    const double plain = modelled([&] { layer.multiply(NO_ACTIVATION); });
    for (const auto& each : {std::pair(LEAKY_RELU, "LeakyReLU or Abs"), std::pair(SINH, "Sinh")}) {
      const double fused = modelled([&] { layer.multiply(each.first); });
      const double unfused = modelled([&] {
        layer.multiply(NO_ACTIVATION);
        activate(layer.result(), side * side, each.first);
      });
      const double peak = static_cast<double>(side * side * side) / peak_products_per_microsecond;
      print_row({std::to_string(side) + "³, " + each.second, number(fused),
                 number(100 * peak / fused, 0) + '%', change(fused / plain), number(unfused)});
    }
  }
}

}  // namespace wavetile::bench
