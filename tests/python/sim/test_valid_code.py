"""Ascend C that must build."""

import os
from pathlib import Path

import pytest
from marked_source import COMPILERS, build, output

from wavetile._sim import preludes
from wavetile._sim.build import Builder, TranslationUnit
from wavetile._sim.errors import BuildError


@pytest.fixture(autouse=True)
def _in_a_folder(build_cache, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


CODE = """
template <class T, class U> struct Pair { T first; U second; };
__aicore__ inline float First(__ubuf__ float given[64], int unused[2]) { return given[0]; }
__global__ __vector__ void arrays() {
  __ubuf__ float a[64], b[2][32], *row = b[1];
  __ubuf__ unsigned int zeros[64] = {};
  static __ubuf__ int16_t listed[] = {1, 2,
                                      3};
  alignas(32) int __ubuf__ braced[8]{4, 5};
  __ubuf__ Pair<int, float> pairs[4];
  a[0] = row[0] = 6;
  AscendC::printf("%d %d %d %d %d %d ", int(zeros[63]), listed[2], braced[1],
                  int(First(a, nullptr)), int(sizeof listed + sizeof b), __builtin_LINE());
}
__global__ __vector__ void sums() {
  LocalTensor<float> x(TPosition::VECCALC, 0, 64), y(TPosition::VECCALC, 256, 64);
  Duplicate(x, 1.f, 64);
  Sum(y, x, {2, 32, 5});
  AscendC::printf("%d", int(y.GetValue(1)));
}
__aicore__ void braces(LocalTensor<float> x, LocalTensor<uint8_t> scratch, LocalTensor<int32_t> i,
                       LocalTensor<bool> done, SoftMaxTiling plan) {
  Sum<float>(x, x, scratch, {1, 8, 8});
  Sum(x, x, SumParams{1, 8, 8});
  Mean<float, float>(x, x, {.outter = 1, .inner = 8, .n = 8});
  CumSum<float>(x, x, x, scratch, {1, 8});
  SoftMax(x, x, plan, {1, 8, 1, 8});
  SoftMax<float, true>(x, x, x, x, scratch, plan, {1, 8, 1, 8});
  LogSoftMax(x, x, x, x, scratch, plan, {1, 8, 1, 8});
  SimpleSoftMax(x, x, x, x, plan, {});
  SoftmaxFlashV2<float, true>(x, x, x, x, x, x, x, plan, {1, 8, 1, 8});
  SoftmaxFlashV3<float, float>(x, x, x, x, x, x, x, x, x, plan, {1, 512, 1, 512});
  SoftmaxGrad(x, x, x, plan, false, {1, 8, 1, 8});
  SoftmaxGradFront(x, x, x, scratch, plan, {1, 8, 1, 8});
  LayerNorm<float, float>(x, x, x, x, x, x, 1e-5f, scratch, {1, 8, 8}, LayerNormSeparateTiling());
  Normalize<float, float>(x, x, x, x, x, x, x, scratch, 1e-5f, {1, 8, 8});
  WelfordUpdate<float, float>(x, x, x, x, x, {1, 8, 8, 1.f});
  WelfordFinalize(x, x, x, x, i, scratch, {1, 8, 1, 8, 0, 0, 1.f, 1.f});
  DropOut(x, x, scratch, 0.5f, {1, 8, 8});
  TopK<float>(x, i, x, i, done, scratch, 1, TopkTiling(), {1, 32, 8}, false);
}
int main() { arrays<<<1>>>(); sums<<<1>>>(); aclrtSynchronizeStream(nullptr); }
"""


def test_arrays_in_ub_and_structs_in_braces():
    assert output(build(CODE)[1]) == "0 3 5 6 262 16 5"


def test_a_path_may_have_any_bytes():
    folder = Path(os.fsdecode('say "hi" \\ 算子'.encode("gbk")))
    folder.mkdir()
    source = folder / "main.asc"
    source.write_text("__global__ void kernel(float x) { x = x + 0.1; }\nint main() { int y = ; }")
    with pytest.raises(BuildError) as caught:
        Builder("it", [], []).build([TranslationUnit(source, preludes.PROGRAM)])
    assert [(each.file, each.line) for each in caught.value.findings] == [(str(source), 2)]
    source.write_text("__global__ void kernel(float x) { x = x + 0.1; }\nint main() {}")
    with pytest.raises(BuildError) as caught:
        Builder("it", [], []).build([TranslationUnit(source, preludes.PROGRAM)])
    assert [(each.file, each.line) for each in caught.value.findings] == [(str(source), 1)]


@pytest.mark.parametrize("compiler", COMPILERS)
def test_halves_are_plain_data_whose_stores_are_seen(compiler, monkeypatch):
    if compiler:
        monkeypatch.setenv("CXX", compiler)
    code = """
struct Pair { half first, second; };
static_assert(std::is_trivially_copyable_v<Pair>);
__aicore__ half Twice(float x) { return half(x + x); }
__global__ __vector__ void store() {
  LocalTensor<half> x(TPosition::VECCALC, 0, 16);
  auto* plain = reinterpret_cast<__ubuf__ half*>(x.GetPhyAddr());
  plain[0] = Twice(2);
  plain[1] = plain[0];
  AscendC::printf("%d %d", int(x.GetValue(0)), int(x.GetValue(1)));
}
int main() { store<<<1, nullptr, nullptr>>>(); return aclrtSynchronizeStream(nullptr); }
"""
    assert output(build(code)[1]) == "4 4"


@pytest.mark.parametrize("compiler", COMPILERS)
def test_a_class_may_hold_explicit_specialisations(compiler, monkeypatch):
    if compiler:
        monkeypatch.setenv("CXX", compiler)
    code = """
template <class Unused> struct Members {
  template <int N = 2> int operator()(int) { return 0; }
  template <> int operator()<1>(int) { return 1; }
  template <>
  int operator()<
      2>(int N) { return N; }
  template <class T, bool Flag = false> std::array<int, 1> Typed(T) { return {3}; }
  template <> std::array<int, 1> Typed<float>(float) { return {4}; }
  struct Base { int value; };
  template <typename T> struct Nested : Base { Nested() : Base{5} {} };
  template <> struct Nested<bool> : Base { Nested() : Base{0} {} };
  template <> struct Nested<half> : Base { Nested() : Base{6} {} };
};
template <int N> int Free() { return 0; }
template <> int Free<1>() { return __builtin_LINE(); }
int main() {
  Members<void> m;
  std::printf("%d %d %d ", m.operator()<0>(9), m.operator()<1>(9), m(2));
  std::printf("%d %d %d ", m.Typed(1)[0], m.Typed(1.f)[0], m.Typed<float>(1)[0]);
  std::printf("%d %d ", m.Typed<float, true>(1)[0], Free<1>());
  std::printf("%d %d", Members<int>::Nested<int>().value, Members<int>::Nested<half>().value);
}"""
    assert output(build(code)[1]) == "0 1 2 3 4 4 3 19 5 6"


def test_a_struct_with_a_defaulted_constructor_takes_a_list():
    code = """
class Pair {
 public:
  inline[host, aicore] Pair() = default;
  inline[host, aicore] ~Pair() = default;
  int first{1}, second;
};
struct Single { Single() = default; explicit Single(int) {} int value = 3; };
int main() {
  Pair pair;
  pair = {pair.first, 2};
  std::printf("%d %d %d %d", pair.first, pair.second, Single().value, __builtin_LINE());
}"""
    assert output(build(code)[1]) == "1 2 3 15"


def test_the_hosts_floats_of_16_bits_round_each_step():
    code = """#include "opdev/bfloat16.h"
int main() {
  const op::fp16_t large = 2048, one = uint16_t{0x3C00};
  const op::bfloat16 coarse = 256;
  std::printf("%g %g ", float(large + one - large), float(large + float(one) - large));
  std::printf("%g", float(coarse + op::bfloat16(1) - coarse));
}"""
    assert output(build(code)[1]) == "0 1 0"
