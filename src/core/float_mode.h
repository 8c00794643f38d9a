#pragma once

#include <cstdint>

#if defined(__x86_64__)
#include <xmmintrin.h>
#endif

namespace wavetile {

enum class Subnormals : std::uint8_t {
  keep,
  /// Flush to zero, for kernels whose contract allows it: a subnormal can cost a hundred cycles an
  /// instruction.
  flush,
};

/// Puts this thread in a known floating-point mode (nearest even, no traps), then restores the mode
/// and the exception flags. Results then depend neither on the caller's mode nor on which thread
/// computed them.
class ScopedFloatMode {
 public:
  explicit ScopedFloatMode(Subnormals subnormals) : saved_(read()) {
    write({.control = default_control | (subnormals == Subnormals::flush ? flush_bits : 0)});
  }
  ~ScopedFloatMode() { write(saved_); }
  ScopedFloatMode(const ScopedFloatMode&) = delete;
  ScopedFloatMode& operator=(const ScopedFloatMode&) = delete;

 private:
#if defined(__x86_64__)
  struct State {
    unsigned control;  // MXCSR, which also holds the flags.
  };
  static constexpr unsigned default_control = 0x1F80;
  static constexpr unsigned flush_bits = 0x8040;  // FTZ and DAZ
  static State read() { return {_mm_getcsr()}; }
  static void write(State state) { asm volatile("ldmxcsr %0" : : "m"(state.control) : "memory"); }
#else
  struct State {
    std::uint64_t control = 0;
    std::uint64_t flags = 0;
  };
  static constexpr std::uint64_t default_control = 0;
  static constexpr std::uint64_t flush_bits = 1U << 24U;  // FPCR.FZ
  static State read() {
    State state;
    asm volatile("mrs %0, fpcr\n mrs %1, fpsr" : "=r"(state.control), "=r"(state.flags));
    return state;
  }
  static void write(State state) {
    asm volatile("msr fpcr, %0\n msr fpsr, %1" : : "r"(state.control), "r"(state.flags) : "memory");
  }
#endif

  State saved_;
};

}  // namespace wavetile
