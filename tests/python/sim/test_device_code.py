"""What the vendor's compiler refuses in a kernel, and what looks like it but is allowed."""

from pathlib import Path

import pytest
from marked_source import COMPILERS, START, assert_marks, build, refusal

from wavetile._cli import main


@pytest.fixture(autouse=True)
def _in_a_folder(build_cache, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


REFUSED = """
#include <typeinfo>
int calls;
namespace my { float table[4]; }
using Real = double;
float OnHost(float x) { return x; }
struct Unmarked { Unmarked() {} };
struct Polygon { __aicore__ Polygon() {}  // compile-error: virtual
  __aicore__ virtual int Sides() { return 0; } };
__aicore__ inline int Gcd(int a, int b) {
  return b == 0 ? a : Gcd(b, a % b);  // compile-error: recursion in Gcd
}
template <class T>
__aicore__ inline T Square(T x) {
  return x * x;  // compile-error: arithmetic on a half
}
struct Large { float rows[5000]; float columns[5000]; };
__aicore__ inline void Deep() {  // compile-error: Deep needs at least [0-9]+ bytes of stack
  Large large;
  large.rows[0] = 0;
}
__aicore__ inline float Wide(Real x) {
  return x * x;  // compile-error: double
}
__global__ __aicore__ void kernel(GM_ADDR y, float x, uint32_t count, half h, bfloat16_t b) {
  x = x * 0.5;  // compile-error: double
  x = x + 0.1;  // compile-error: double
  x = Wide(1.0);
  x = static_cast<float>(count);  // compile-error: unsigned
  count = (uint32_t)x;  // compile-error: unsigned
  x = static_cast<float>(b);  // compile-error: ToFloat
  h = Square(h);
  h += h;  // compile-error: arithmetic on a half
  x = std::exp(x);  // compile-error: maths
  x = floorf(x);  // compile-error: maths
  x = *new float(x);  // compile-error: heap
  void* room = malloc(count);  // compile-error: heap
  std::vector<int> list(count);  // compile-error: std::vector
  std::map<int, int> places; places[1] = 2;  // compile-error: std::map
  std::cout << x;  // compile-error: host's library
  x = OnHost(x);  // compile-error: OnHost, a host function
  Unmarked unmarked;  // compile-error: a host function
  ++calls;  // compile-error: global variable calls
  x = my::table[count];  // compile-error: global variable table
  [&] { x = OnHost(x); }();  // compile-error: a host function
  if (count == 9) throw 1;  // compile-error: exceptions
  x = *typeid(x).name();  // compile-error: type information
  *(float*)y = x;  // compile-error: drops __gm__
  Gcd(count, 2);
  Deep();
  Polygon().Sides();
}
int main() {}
"""
ALLOWED = """
constexpr double THIRD = 1.0 / 3;
const float LIMITS[] = {1, 2};
const half ONE = 1.0;
constexpr int Log2(int n) { return n < 2 ? 0 : 1 + Log2(n / 2); }
int host_calls;
double Reference(double x) { return std::vector<double>(++host_calls, std::exp(x))[0] * x; }
template <class T> __aicore__ inline T Unused(T x) { return Reference(x); }
template <class T> __aicore__ inline T Twice(T x) {
  if constexpr (std::is_same_v<T, half>) return static_cast<float>(x) * 2.f;
  else if constexpr (std::is_same_v<T, double>) return Reference(x);
  else return x + x;
}
struct Implicit { TPipe pipe; TQue<TPosition::VECIN, 1> queue; int count = 1; };
struct Defaulted { Defaulted() = default; int count = 1; };
struct Marked { __aicore__ Marked() {} __aicore__ float operator()(float x) const { return x; } };
__host_aicore__ inline int Both(int x) { return x; }
[aicore] inline int Spelt(int x) { return x; }
__global__ __aicore__ void allowed(GM_ADDR y, float x, uint32_t count, half h, bfloat16_t b) {
  Implicit implicit;
  Defaulted defaulted, copy = defaulted;
  x = Marked()(x) + Both(1) + Spelt(1);
  x = x * static_cast<float>(THIRD) + (float)(2.0 * THIRD) + LIMITS[count] + (float)ONE;
  x = count > 1 ? 1.0 : 0.0;
  x = (float)1.0 / count;
  x = static_cast<float>(static_cast<int32_t>(count)) + static_cast<float>(sizeof x);
  x = static_cast<float>(static_cast<int64_t>(count)) / count;
  count = static_cast<uint32_t>(static_cast<int32_t>(x));
  h = Twice(h);
  h = half(0.5);
  x = Twice(x) + ToFloat(b) + sqrt(x) + abs(x) + min(x, 1.f) + std::numeric_limits<float>::max();
  count = Log2(64) + block_idx;
  x = [&] __aicore__ (float z) { return z + x; }(x) + [](float z) { return z; }(x);
  static constexpr int sizes[] = {1, 2};
  float scratch[7000];
  scratch[count] = sizes[count];
  count = *reinterpret_cast<uint32_t*>(&x);
  *(__gm__ float*)y = x;
  AscendC::printf("%f", x);
}
"""


@pytest.mark.parametrize("compiler", COMPILERS)
def test_all_that_is_refused_is_listed_and_nothing_else(compiler, monkeypatch):
    if compiler:
        monkeypatch.setenv("CXX", compiler)
    code = ALLOWED + REFUSED
    assert_marks(code, refusal(code).findings)


def test_an_allowed_finding_is_a_warning_even_from_the_cache(capfd):
    code = ALLOWED + REFUSED
    for _ in range(2):
        builder, _ = build(code, allow=["device-code"])
        assert_marks(code.replace("compile-error:", "device-code:"), builder.warnings)
        assert capfd.readouterr().err.count("warning: main.asc:") == len(builder.warnings)


def test_a_function_that_ends_without_its_value_is_a_warning_and_then_a_fault(capfd):
    Path("main.asc").write_text(
        START
        + """__aicore__ inline int Sign(int x) { if (x > 1) return 1; }
        __global__ __aicore__ void kernel(int x) { Sign(x); }
        int main(int count, char**) { kernel<<<1>>>(count); aclrtSynchronizeStream(nullptr); }"""
    )
    assert main(["sim", "main.asc", "--", "one"]) == 0
    assert "warning: main.asc:4: this function may end without" in capfd.readouterr().err
    assert main(["sim", "main.asc"]) == 1
    assert "main.asc:4: this function ended without returning its value" in capfd.readouterr().err
