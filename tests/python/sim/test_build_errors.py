"""Whose fault it is when a program does not build."""

from pathlib import Path

import pytest
from marked_source import COMPILERS, assert_marks, build, output, refusal

from wavetile._sim import preludes
from wavetile._sim.build import Builder, TranslationUnit
from wavetile._sim.errors import BuildError, Unsupported


@pytest.fixture(autouse=True)
def _in_a_folder(build_cache, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


GAPS = """
#include "lib/hccl/hccl.h"  // unsupported: lib/hccl/hccl.h
using Load = LoadImageToLocalParams;  // unsupported: LoadImageToLocalParams
struct Cube {
  Load load;
  Conv2dParams product;  // unsupported: Conv2dParams
  __aicore__ void Step() { product.cin = 16; load.sid = 0; }
};
__simd_vf__ inline void Later(__ubuf__ float* x) { Reg::RegTensor<float> r; }  // unsupported: .
__global__ __aicore__ void lacking(GM_ADDR y) {
  LocalTensor<float> a, b;
  LocalTensor<half> h;
  GemmTiling sizes;  // unsupported: GemmTiling
  sizes.mNum = 16;
  Cube().Step();
  AscendC::Gemm(a, h, h, sizes);  // unsupported: Gemm
  a.ToFile("a");  // unsupported: ToFile
  get_ctrl();  // unsupported: get_ctrl
  SoftMaxTiling plan;
  SoftMax<float, false, false, true>(a, b, b, a, plan);  // unsupported: NZ layout
  Add(a, b, b, 8);
  a = a < b;  // unsupported: operators between tensors
}
int main() { aclrtcProg program; }  // unsupported: aclrtcProg
"""
MISTAKES = """
struct Mine { __aicore__ void Start(int) {} };
__global__ __aicore__ void mistaken(GM_ADDR y) {
  LocalTensor<float> a, b;
  LocalTensor<half> h;
  Softplus(a, b, 8);  // compile-error: Softplus
  AscendC::Square(a, b, 8);  // compile-error: Square
  Muls(a, b, 8);  // compile-error: no Muls takes these 3 arguments
  Muls(a, b, 2.f, 8);
  Sigmoid(a, b, 1, 2, 3, 4);  // compile-error: no Sigmoid takes these 6 arguments
  a.Length();  // compile-error: Length
  a[0] = 1.f;  // compile-error: .
  DataCopyParams copy;
  copy.rows = 1;  // compile-error: rows
  Mine().Start();  // compile-error: Start|too few
  Mine().GetSize();  // compile-error: GetSize
  const int count = 1;
  count = 2;  // compile-error: count
  int empty = ;  // compile-error: expected
  MyGrid unknown;  // compile-error: MyGrid
  unknown.rows = 2;
}
"""


@pytest.mark.parametrize("compiler", COMPILERS)
def test_gaps_and_mistakes_are_kept_apart_and_none_is_hidden(compiler, monkeypatch):
    if compiler:
        monkeypatch.setenv("CXX", compiler)
    error = refusal(GAPS)
    assert_marks(GAPS, error.findings)
    assert type(error) is Unsupported
    error = refusal(GAPS + MISTAKES)
    assert_marks(GAPS + MISTAKES, error.findings)
    assert type(error) is BuildError
    mistakes, gaps = str(error).split("main.asc uses what the simulator lacks:\n")
    assert mistakes.startswith("main.asc does not compile:\n")
    assert ("Softplus" in mistakes, "Gemm" in mistakes, "Gemm" in gaps) == (True, False, True)


def test_a_forgotten_namespace_and_mixed_types_are_the_authors():
    Path("bare.h").write_text("void f() { TPipe pipe; }")
    code = "void g(LocalTensor<float> a, LocalTensor<half> h) { Add(a, a, h, 8); }"
    assert type(refusal(code)) is BuildError
    with pytest.raises(BuildError, match=r"does not compile:\n  bare.h:1: .*TPipe"):
        Builder("it", [], []).build([TranslationUnit(Path("bare.h"), preludes.PROGRAM)])


CONFIGURED = """#include "config.h"
int main() {
#if FAST
  std::printf("fast");
#endif
}
"""


def test_the_authors_header_is_never_taken_as_empty():
    Path("extra").mkdir()
    Path("extra/config.h").write_text("#define FAST 1\n")
    error = refusal(CONFIGURED)
    assert (type(error), [each.line for each in error.findings]) == (BuildError, [4])
    assert "there is no header config.h" in str(error)
    assert output(build(CONFIGURED, include=[Path("extra")])[1]) == "fast"


def test_the_vendors_header_is_passed_over_only_if_no_condition_may_need_it():
    code = CONFIGURED.replace("config.h", "version/ge-compiler_version.h")
    error = refusal(code)
    assert type(error) is Unsupported
    assert "main.asc:6: the macro FAST" in str(error)
    assert output(build("#define FAST 1\n#ifdef MY_DEBUG\n#endif\n" + code)[1]) == "fast"


def test_the_linkers_errors_name_their_lines():
    code = "void mine();\nint main() { mine(); }  // compile-error: mine\\(\\) is never defined"
    (finding,) = refusal(code).findings
    assert_marks(code, [finding])
    assert finding.file.endswith("main.asc")


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "utf-16-be"])
def test_utf_16_is_named(encoding):
    Path("wide.h").write_text("#define FAST 1\n", encoding)
    assert "wide.h:1: this file is in UTF-16" in str(refusal('#include "wide.h"\nint main() {}'))
