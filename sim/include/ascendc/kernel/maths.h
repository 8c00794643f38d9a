// The library's element-wise routines. Each may be given scratch, and a count.
#pragma once

#include "ascendc/kernel/vector.h"
#include "wavetile/sim/routine.h"

namespace AscendC {
inline namespace simulated {

/// The optional scratch and count after a routine's operands. The count defaults to `size`.
struct RoutineOptions {
  explicit RoutineOptions(uint32_t size) : count(size) {}
  RoutineOptions(uint32_t /*size*/, uint32_t given) : count(given) {}
  RoutineOptions(uint32_t size, const LocalTensor<uint8_t>& scratch)
      : RoutineOptions(size, scratch, size) {}
  RoutineOptions(uint32_t /*size*/, const LocalTensor<uint8_t>& scratch, uint32_t given)
      : count(given), details{&scratch.simulated()} {}

  uint32_t count;
  sim::RoutineDetails details{};
};

/// Returns the last argument, whether or not scratch comes before it.
template <class... Arguments>
const auto& simulated_last(const Arguments&... arguments) {
  return std::get<sizeof...(Arguments) - 1>(std::tie(arguments...));
}

/// Returns the arguments as a tuple, without the first if that is scratch.
template <class First, class... Rest>
auto after_scratch(const First& first, const Rest&... rest) {
  if constexpr (std::is_same_v<First, LocalTensor<uint8_t>>) {
    return std::tie(rest...);
  } else {
    return std::tie(first, rest...);
  }
}

// A pack cannot be deduced from braces. So a routine whose last argument is a struct also has these
// two overloads, without scratch and with it. They pass the struct on as an lvalue, to the pack.
// The lists are in parentheses, and each declaration is followed by its names: the template's
// parameters, the tensors before the scratch, and what comes between the scratch and the struct.
// NOLINTBEGIN(bugprone-macro-parentheses)
#define WAVETILE_SIM_OPEN(...) __VA_ARGS__
#define WAVETILE_SIM_BRACED(Name, Struct, parameters, options, tensors, names, between, values) \
  template <WAVETILE_SIM_OPEN parameters>                                                       \
  void Name(WAVETILE_SIM_OPEN tensors, WAVETILE_SIM_OPEN between Struct&& last) {               \
    Name<WAVETILE_SIM_OPEN options>(WAVETILE_SIM_OPEN names, WAVETILE_SIM_OPEN values last);    \
  }                                                                                             \
  template <WAVETILE_SIM_OPEN parameters>                                                       \
  void Name(WAVETILE_SIM_OPEN tensors, const LocalTensor<uint8_t>& scratch,                     \
            WAVETILE_SIM_OPEN between Struct&& last) {                                          \
    Name<WAVETILE_SIM_OPEN options>(WAVETILE_SIM_OPEN names, scratch,                           \
                                    WAVETILE_SIM_OPEN values last);                             \
  }
// NOLINTEND(bugprone-macro-parentheses)
template <class T>
using SimulatedResult = const NonDeduced<TensorWithLine<T>>&;
template <class T>
using SimulatedOperand = const LocalTensor<T>&;

template <class T>
void simulate(sim::Operation operation, const char* name, const TensorWithLine<T>& dst,
              std::initializer_list<sim::Strided> sources, const void* scalar,
              const RoutineOptions& options) {
  sim::request::MathsRoutine{operation,     dst.tensor,      {sources, scalar},
                             options.count, options.details, {name, dst.site}}
      .execute();
}

// The table's forms.
// NOLINTBEGIN(bugprone-macro-parentheses)
#define WAVETILE_SIM_ROUTINE(Name, ...)                                      \
  template <class T, bool ReusesSource = false, bool = false, class... Rest> \
  void Name(const NonDeduced<TensorWithLine<T>>& dst, __VA_ARGS__, const Rest&... rest)
// As in vector.h, this overload is for a kernel that takes the function's address.
#define WAVETILE_SIM_ADDRESSABLE(Name, arguments, ...)                \
  template <class T, bool ReusesSource = false, class Void>           \
  Void Name(const LocalTensor<T>& dst, __VA_ARGS__, uint32_t count) { \
    Name<T> arguments;                                                \
  }
#define WAVETILE_SIM_APART(Name)                                             \
  WAVETILE_SIM_ROUTINE(Name, const LocalTensor<T>& src) {                    \
    simulate(sim::Operation::Name, #Name, dst, {{src.simulated()}}, nullptr, \
             RoutineOptions(src.GetSize(), rest...));                        \
  }                                                                          \
  WAVETILE_SIM_ADDRESSABLE(Name, (dst, src, count), const LocalTensor<T>& src)
#define WAVETILE_SIM_IN_PLACE WAVETILE_SIM_APART
#define WAVETILE_SIM_TOLERANT WAVETILE_SIM_APART
#define WAVETILE_SIM_SCALED(Name)                                            \
  WAVETILE_SIM_ROUTINE(Name, const LocalTensor<T>& src, uint32_t count,      \
                       const NonDeduced<T>& scalar) {                        \
    simulate(sim::Operation::Name, #Name, dst, {{src.simulated()}}, &scalar, \
             RoutineOptions(count, rest...));                                \
  }
#define WAVETILE_SIM_WITH_SCALAR(Name)                                                 \
  WAVETILE_SIM_ROUTINE(Name, const LocalTensor<T>& src, const NonDeduced<T>& scalar) { \
    simulate(sim::Operation::Name, #Name, dst, {{src.simulated()}}, &scalar,           \
             RoutineOptions(src.GetSize(), rest...));                                  \
  }                                                                                    \
  WAVETILE_SIM_ADDRESSABLE(Name, (dst, src, scalar, count), const LocalTensor<T>& src, \
                           const T& scalar)
#define WAVETILE_SIM_LIMITED(Name)                                                           \
  WAVETILE_SIM_WITH_SCALAR(Name)                                                             \
  WAVETILE_SIM_ROUTINE(Name, const LocalTensor<T>& src, const LocalTensor<uint8_t>& scratch, \
                       const NonDeduced<T>& scalar) {                                        \
    Name<T>(dst, src, scalar, scratch, rest...);                                             \
  }
#define WAVETILE_SIM_PAIR(Name)                                                                   \
  WAVETILE_SIM_ROUTINE(Name, const LocalTensor<T>& src0, const LocalTensor<T>& src1) {            \
    simulate(sim::Operation::Name, #Name, dst, {{src0.simulated()}, {src1.simulated()}}, nullptr, \
             RoutineOptions(src0.GetSize(), rest...));                                            \
  }                                                                                               \
  WAVETILE_SIM_ADDRESSABLE(Name, (dst, src0, src1, count), const LocalTensor<T>& src0,            \
                           const LocalTensor<T>& src1)
#define WAVETILE_SIM_GATED(Name)                                                                   \
  WAVETILE_SIM_ROUTINE(Name, const LocalTensor<T>& src0, const LocalTensor<T>& src1, float beta) { \
    RoutineOptions options(src0.GetSize(), rest...);                                               \
    options.details.parameter = beta;                                                              \
    simulate(sim::Operation::Name, #Name, dst, {{src0.simulated()}, {src1.simulated()}}, nullptr,  \
             options);                                                                             \
  }
// NOLINTEND(bugprone-macro-parentheses)

WAVETILE_SIM_MATHS_TABLE(WAVETILE_SIM_DECLARE)

// Either of Power's operands may be a scalar.
WAVETILE_SIM_WITH_SCALAR(Power)
WAVETILE_SIM_ROUTINE(Power, const NonDeduced<T>& base, const LocalTensor<T>& src) {
  RoutineOptions options(src.GetSize(), rest...);
  options.details.scalar_comes_first = true;
  simulate(sim::Operation::Power, "Power", dst, {{src.simulated()}}, &base, options);
}

/// The library's Exp adds terms of a series. The simulator's is exact without them.
template <class T, uint8_t Terms, bool ReusesSource>
void Exp(const LocalTensor<T>& dst, const LocalTensor<T>& src, uint32_t count,
         sim::Site site = sim::Site()) {
  Exp(dst, src, static_cast<int32_t>(count), site);
}
template <class T, uint8_t Terms, bool ReusesSource = false>
void Exp(const LocalTensor<T>& dst, const LocalTensor<T>& src,
         const LocalTensor<uint8_t>& /*scratch*/, uint32_t count, sim::Site site = sim::Site()) {
  Exp(dst, src, static_cast<int32_t>(count), site);
}

template <class T, class U, bool ReusesSource = false>
void Axpy(const LocalTensor<T>& dst, const LocalTensor<U>& src, const NonDeduced<U>& scalar,
          const LocalTensor<uint8_t>& /*scratch*/, uint32_t count, sim::Site site = sim::Site()) {
  Axpy(dst, src, scalar, static_cast<int32_t>(count), site);
}

}  // namespace simulated
}  // namespace AscendC
