// Every constant of the timing model, in cycles unless its name says otherwise. Each is one of:
//   published: from the source named;
//   fitted:    set by the named rows of benchmarks/ascend, and by no other;
//   assumed:   a guess.
#pragma once

#include <cstdint>

#include "machine/numbers.h"

namespace wavetile::sim::costs {

// Fitted: the Add and Mul rows of built_in.cpp, by least squares on the logarithms of their times.
// The published Add agrees: on 48 cores its task outlasts a core by about 240 cycles for each.
inline constexpr double launch = 1300;
inline constexpr double launch_per_core = 230;
// Assumed: about two trips to memory, for a barrier or any other signal between blocks.
inline constexpr double sync_all = 1000;
// Assumed: half of that, between the cores of a block.
inline constexpr double signal_in_block = 500;

// Fitted: Add, 1 core, to its scalar time. It is what the scalar unit spends to dispatch an
// instruction, with a simple loop's own arithmetic.
inline constexpr double dispatch = 6.5;
// Fitted: Add, scalar loop.
inline constexpr double scalar_access = 11.3;

/// A repeat is 256 bytes of the widest operand.
struct Vector {
  double start;
  double per_repeat;
  bool goes_by_lanes = false;  ///< Whether a short repeat costs less.
};
// Published. The rates are the peaks in the Ascend C manual's appendix. The starts are the
// intercepts that hw-native-sys/pto-isa fitted on a 910B3, or else those of the graph compiler.
inline constexpr Vector simple{24, 1};
inline constexpr Vector transcendental_float{31, 2};
inline constexpr Vector transcendental_half{31, 4};
inline constexpr Vector cast{20, 1};
inline constexpr Vector select{44, 1};
inline constexpr Vector reduce{32, 7};
inline constexpr Vector gather{15, 64 / 5.0, true};
// Assumed: the manual gives no rate for these.
inline constexpr Vector transpose{24, 2};
inline constexpr Vector sort{32, 16};
// Published: the manual's UB has this many bank groups, each of which gives 32 bytes a cycle.
inline constexpr std::uint64_t bank_groups = 16;

/// Returns the cost of so many simple, transcendental and reducing instructions on `type`.
constexpr Vector of_steps(int simple_steps, int slow_steps, int reducing_steps, Type type) {
  const Vector& slow = type == Type::half ? transcendental_half : transcendental_float;
  return {simple_steps * simple.start + slow_steps * slow.start + reducing_steps * reduce.start,
          simple_steps * simple.per_repeat + slow_steps * slow.per_repeat +
              reducing_steps * reduce.per_repeat};
}

// Published: the manual's peaks, for Matmul and for the cube's own instructions alike. In a cycle,
// the cube multiplies 16 x 16 by one data block of K, or by half of one in float without HF32.
constexpr double mmad(std::int64_t m, std::int64_t n, std::int64_t k, Type factors, bool is_hf32) {
  const std::int64_t cycles_per_block = factors == Type::float32 && !is_hf32 ? 2 : 1;
  return static_cast<double>(ceil_div(m, fractal_side) * ceil_div(n, fractal_side) *
                             ceil_div(k, elements_per_block(factors)) * cycles_per_block);
}
constexpr double load_from_l1(Memory to, std::uint64_t bytes) {
  return static_cast<double>(bytes) / (to == Memory::l0a ? 256 : to == Memory::l0b ? 128 : 32);
}
inline constexpr double fixpipe_elements_per_cycle = 64;
// Assumed: a fill goes as fast as the quickest load.
inline constexpr double fill_bytes_per_cycle = 256;

// Published: the manual splits a copy into requests of 128 to 512 bytes.
inline constexpr std::uint64_t sector_bytes = 128;
inline constexpr std::uint64_t request_bytes = 512;
// Fitted, to a power of two: Matmul, fully tuned.
inline constexpr double port_bytes_per_cycle = 128;
// Fitted: Matmul, 1 core.
inline constexpr double per_request = 2.2;
// Fitted: DataCopy, 1 x 64 tiles.
inline constexpr double shortest_copy = 21;
// Fitted: Add, 1 core; the first to its MTE3 time, and the second to its whole time.
inline constexpr double l2_latency = 196;
inline constexpr double hbm_latency = 495;

// Published: the figure that the vendor's samples quote.
inline constexpr double l2_bytes_per_microsecond = 5.2e6;
// Fitted: DataCopy, 64 x 1024 tiles. The samples quote a peak of 1.8e6.
inline constexpr double hbm_bytes_per_microsecond = 1.41e6;
// Fitted: Add, double-buffered. A byte that L2 writes back costs HBM as much as reading this many.
inline constexpr double write_back_weight = 1.45;

}  // namespace wavetile::sim::costs
