#include "cube_kernels.h"
#include "harness.h"
#include "op_kernel/matmul_activation.cpp"  // NOLINT(bugprone-suspicious-include): a template.

namespace wavetile::bench {
namespace {

constexpr uint32_t vector_cores = 48;
// 24 cores multiply 16 x 16 x 16 halves in each of 1850 cycles.
constexpr double peak_products_per_microsecond = 24.0 * 4096 * 1850;

class Square {
 public:
  explicit Square(int64_t side, const sim::Soc& chip = chip_with(vector_cores))
      : side_(side),
        chip_(chip),
        a_(side * side * 2),
        b_(side * side * 2),
        bias_(side * 4),
        c_(side * side * 4) {}

  double fused(ActivationKind activation) const {
    return modelled([&] { launch_ours(activation); });
  }

  double then_activated(ActivationKind activation) const {
    return modelled([&] {
      launch_ours(NO_ACTIVATION);
      launch_pass(activation);
    });
  }

  /// The cube cores alone write C, with our tiling but with no bias and no slices of K.
  double on_cubes_then_activated(ActivationKind activation) const {
    TCubeTiling cube = tile(NO_ACTIVATION).tiling_as<MatmulActivationTilingData>().cube;
    // A cube core takes the shares of its two vector cores.
    (DivideUp(cube.M, cube.singleCoreM) % 2 == 0 ? cube.singleCoreM : cube.singleCoreN) *= 2;
    const int32_t cores = DivideUp(cube.M, cube.singleCoreM) * DivideUp(cube.N, cube.singleCoreN);
    return modelled([&] {
      sim::launch(cores, [&] { multiply<float, false, tuned>(a_, b_, c_, cube); });
      launch_pass(activation);
    });
  }

  gert::TilingContext tile(ActivationKind activation) const {
    return Operator("MatmulActivation",
                    {halves({side_, side_}), halves({side_, side_}), floats({side_})})
        .with("activation", int64_t{activation})
        .infer_and_tile(chip_);
  }

 private:
  void launch_ours(ActivationKind activation) const {
    launch(tile(activation), [&](uint8_t* workspace, uint8_t* tiling) {
      matmul_activation<0, false, false>(a_, b_, bias_, c_, workspace, tiling);
    });
  }

  /// All the vector cores activate C in place, from L2 as far as that holds it.
  void launch_pass(ActivationKind activation) const {
    if (activation == NO_ACTIVATION) return;
    auto tiling = tile(activation).tiling_as<MatmulActivationTilingData>();
    tiling.stripLength = 6272;  // Four queue buffers and Sinh's scratch then fill UB.
    sim::launch(vector_cores, [&] {
      TPipe pipe;
      Activator activator;
      activator.Init(pipe, tiling);
      map_floats(pipe, c_, c_, side_ * side_, tiling.stripLength,
                 std::bind_front(&Activator::Apply, &activator, activation));
    });
  }

  int64_t side_;
  sim::Soc chip_;
  Memory a_;
  Memory b_;
  Memory bias_;
  Memory c_;
};

}  // namespace

Timed time_small_matmul(int64_t side, const sim::Soc& chip) {
  const Square square(side, chip);
  const gert::TilingContext context = square.tile(LEAKY_RELU);
  return {square.fused(LEAKY_RELU),
          static_cast<uint32_t>(context.tiling_as<MatmulActivationTilingData>().cube.usedCoreNum)};
}

void time_matmul() {
  print_heading("MatmulActivation on halves, in modelled microseconds",
                {"Case", "Time", "Of the cube's peak", "Over no activation", "Unfused", "Targets",
                 "Unfused, on the cubes alone"});
  for (const int64_t side : {2048, 3000, 4096, 8192}) {
    const Square square(side);
    const double plain = square.fused(NO_ACTIVATION);
    for (const auto& [activation, name] :
         {std::pair(NO_ACTIVATION, "none"), std::pair(LEAKY_RELU, "LeakyReLU"),
          std::pair(ABS, "Abs"), std::pair(SINH, "Sinh")}) {
      const bool is_plain = activation == NO_ACTIVATION;
      const double time = is_plain ? plain : square.fused(activation);
      const double separate = is_plain ? plain : square.then_activated(activation);
      const double peak = static_cast<double>(side * side * side) / peak_products_per_microsecond;
      print_row(
          {std::to_string(side) + "³, " + name, number(time), number(100 * peak / time, 0) + '%',
           is_plain ? "" : number(100 * (time / plain - 1)) + '%', is_plain ? "" : number(separate),
           is_plain ? "" : verdict(time < separate && (activation == SINH || time <= 1.05 * plain)),
           number(square.on_cubes_then_activated(activation))});
    }
  }
}

}  // namespace wavetile::bench
