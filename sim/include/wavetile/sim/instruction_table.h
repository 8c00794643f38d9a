// The element-wise instructions, a row for each. From a row come the kernel's function with all its
// overloads, the simulator's checks, arithmetic and cost, and the entry in docs/simulator-api.md.
//
//   ROW(name, form, element types, cost, formula)
//
// The formula is of `x`, the first source; `y`, the second source or the scalar; and `z`, what the
// destination held. It is evaluated in double or int64_t, and then rounded or wrapped once.
//
// A BASIC row is one instruction of the device, and ascendc/kernel/vector.h has its forms. A MATHS
// row is a routine of the vendor's library, with forms in maths.h. It costs `routine(simple, slow)`
// basic instructions, which is an estimate from the length of its source.
#pragma once

// clang-format off
#define WAVETILE_SIM_BASIC_TABLE(ROW)                                                     \
  ROW(Abs,             UNARY,        floats,         simple(),   std::abs(x))             \
  ROW(Relu,            UNARY,        floats | int32, simple(),   larger(x, 0))            \
  ROW(Exp,             UNARY,        floats,         slow(),     std::exp(x))             \
  ROW(Ln,              UNARY,        floats,         slow(),     std::log(x))             \
  ROW(Sqrt,            UNARY,        floats,         slow(),     std::sqrt(x))            \
  ROW(Reciprocal,      UNARY,        floats,         estimate(), rough(1 / x))            \
  ROW(Rsqrt,           UNARY,        floats,         estimate(), rough(1 / std::sqrt(x))) \
  ROW(Not,             UNARY,        bits16,         simple(),   ~x)                      \
  ROW(Add,             FOLDING,      numbers,        simple(),   x + y)                   \
  ROW(Sub,             FOLDING,      numbers,        simple(),   x - y)                   \
  ROW(Mul,             FOLDING,      numbers,        simple(),   x * y)                   \
  ROW(Max,             FOLDING,      numbers,        simple(),   larger(x, y))            \
  ROW(Min,             FOLDING,      numbers,        simple(),   smaller(x, y))           \
  ROW(AddRelu,         FOLDING,      floats | int16, simple(),   larger(x + y, 0))        \
  ROW(SubRelu,         FOLDING,      floats | int16, simple(),   larger(x - y, 0))        \
  ROW(Div,             BINARY,       floats,         slow(),     x / y)                   \
  ROW(And,             BINARY,       bits16,         simple(),   x & y)                   \
  ROW(Or,              BINARY,       bits16,         simple(),   x | y)                   \
  ROW(MulAddDst,       MIXED_ACCUM,  floats,         simple(),   x * y + z)               \
  ROW(FusedMulAdd,     BINARY_ACCUM, floats,         simple(),   x * z + y)               \
  ROW(MulAddRelu,      BINARY_ACCUM, floats,         simple(),   larger(x * z + y, 0))    \
  ROW(FusedMulAddRelu, BINARY_ACCUM, floats,         simple(),   larger(x * z + y, 0))    \
  ROW(AddReluCast,     NARROWING,    floats | int16, simple(),   larger(x + y, 0))        \
  ROW(SubReluCast,     NARROWING,    floats | int16, simple(),   larger(x - y, 0))        \
  ROW(MulCast,         NARROWING,    half,           simple(),   x * y)                   \
  ROW(Adds,            SCALAR,       numbers,        simple(),   x + y)                   \
  ROW(Muls,            SCALAR,       numbers,        simple(),   x * y)                   \
  ROW(Maxs,            SCALAR,       numbers,        simple(),   larger(x, y))            \
  ROW(Mins,            SCALAR,       numbers,        simple(),   smaller(x, y))           \
  ROW(LeakyRelu,       SCALAR,       floats,         simple(),   x < 0 ? x * y : x)       \
  ROW(ShiftLeft,       SHIFT,        words,          simple(),   x << y)                  \
  ROW(ShiftRight,      SHIFT,        words,          simple(),   x >> y)                  \
  ROW(Axpy,            SCALAR_ACCUM, floats,         simple(),   x * y + z)

#define WAVETILE_SIM_MATHS_TABLE(ROW)                                                         \
  ROW(Acos,         APART,    floats,         routine(30, 2),  std::acos(x))                  \
  ROW(Acosh,        APART,    floats,         routine(5, 2),   std::acosh(x))                 \
  ROW(Asin,         APART,    floats,         routine(28, 2),  std::asin(x))                  \
  ROW(Asinh,        APART,    floats,         routine(8, 2),   std::asinh(x))                 \
  ROW(Atan,         APART,    floats,         routine(30, 3),  std::atan(x))                  \
  ROW(Atanh,        APART,    floats,         routine(5, 2),   std::atanh(x))                 \
  ROW(Cos,          APART,    floats,         routine(35, 0),  std::cos(x))                   \
  ROW(Cosh,         APART,    floats,         routine(4, 2),   std::cosh(x))                  \
  ROW(Sin,          APART,    floats,         routine(28, 0),  std::sin(x))                   \
  ROW(Sinh,         APART,    floats,         routine(5, 2),   std::sinh(x))                  \
  ROW(Tan,          APART,    floats,         routine(34, 1),  std::tan(x))                   \
  ROW(Tanh,         TOLERANT, floats,         routine(5, 2),   std::tanh(x))                  \
  ROW(Erf,          APART,    floats,         routine(23, 1),  std::erf(x))                   \
  ROW(Erfc,         APART,    floats,         routine(37, 3),  std::erfc(x))                  \
  ROW(Lgamma,       APART,    floats,         routine(52, 10), std::lgamma(x))                \
  ROW(Log,          TOLERANT, floats,         routine(0, 1),   std::log(x))                   \
  ROW(Log2,         TOLERANT, floats,         routine(1, 1),   std::log2(x))                  \
  ROW(Log10,        TOLERANT, floats,         routine(1, 1),   std::log10(x))                 \
  ROW(Ceil,         TOLERANT, floats,         routine(1, 0),   std::ceil(x))                  \
  ROW(Floor,        TOLERANT, floats,         routine(1, 0),   std::floor(x))                 \
  ROW(Round,        IN_PLACE, floats,         routine(1, 0),   std::nearbyint(x))             \
  ROW(Trunc,        IN_PLACE, floats,         routine(1, 0),   std::trunc(x))                 \
  ROW(Frac,         APART,    floats,         routine(2, 0),   x - std::trunc(x))             \
  ROW(Sign,         APART,    floats,         routine(6, 0),   (x > 0) - (x < 0))             \
  ROW(Sigmoid,      TOLERANT, floats,         routine(3, 2),   logistic(x))                   \
  ROW(Silu,         APART,    floats,         routine(2, 2),   x * logistic(x))               \
  ROW(Gelu,         IN_PLACE, floats,         routine(10, 3),  tanh_gelu(x))                  \
  ROW(FasterGelu,   IN_PLACE, floats,         routine(2, 2),   x * logistic(1.702 * x))       \
  ROW(FasterGeluV2, IN_PLACE, floats,         routine(11, 1),  parabola_gelu(x))              \
  ROW(Swish,        SCALED,   floats,         routine(2, 2),   x * logistic(y * x))           \
  ROW(ClampMax,     LIMITED,  floats,         routine(1, 0),   smaller(x, y))                 \
  ROW(ClampMin,     LIMITED,  floats,         routine(1, 0),   larger(x, y))                  \
  ROW(Power,        PAIR,     floats | int32, routine(22, 2),  power(x, y))                   \
  ROW(Fmod,         PAIR,     floats,         routine(3, 1),   std::fmod(x, y))               \
  ROW(Xor,          PAIR,     bits16,         routine(4, 0),   x ^ y)                         \
  ROW(GeGLU,        PAIR,     floats,         routine(6, 2),   x * tanh_gelu(y))              \
  ROW(ReGlu,        PAIR,     floats,         routine(2, 0),   x * larger(y, 0))              \
  ROW(SwiGLU,       GATED,    floats,         routine(3, 2),   x * y * logistic(z * y))
// clang-format on
