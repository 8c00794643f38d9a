"""The builds for the two kinds of core, and what the build adds to a kernel."""

from pathlib import Path

import pytest
from marked_source import COMPILERS, START, assert_marks, build, output, refusal

from manual import ROOT
from wavetile._cli import main
from wavetile._sim import preludes
from wavetile._sim.build import Builder, TranslationUnit
from wavetile._sim.compiler import Compiler
from wavetile._sim.source_text import SourceText
from wavetile._sim.translate import translate

SHARED = """
#include "acl/acl.h"
#include "kernel_operator.h"
using namespace AscendC;
struct Counted {
  Counted(int* count) : value(++*count) {}
  int value;
};
extern int constructions;
inline Counted everywhere(&constructions);
inline __aicore__ int Kind() { if ASCEND_IS_AIC return 1; else return 2; }
__aicore__ int KindElsewhere();
extern "C" __global__ __cube__ void elsewhere(GM_ADDR, const unsigned int, int last);
"""
MAIN = """
#include "shared.h"
int constructions;
Counted global(&constructions);
static Counted local(&constructions);
static int set_by_the_host;
constexpr int kinds[] = {g_coreType, 10 * g_coreType};
struct Work {
  __aicore__ Work() : kind(g_coreType) {}
  template <int32_t CORE = g_coreType> __aicore__ const char* Name();
  template <> __aicore__ const char* Name<AIC>() { return "cube"; }
  template <> __aicore__ const char* Name<AIV>() { return "vector"; }
  int kind;
};
static __aicore__ void Print(int index) {
  Work work;
  AscendC::printf("%s %d %d ", work.Name(), work.kind, kinds[index]);
  AscendC::printf("%d %d, ", Kind(), KindElsewhere());
  AscendC::printf("%d %d %d %d\\n", everywhere.value, global.value, local.value, set_by_the_host);
}
template <class T, class... Rest>
static __global__ __cube__ void on_cube(T index, Rest... rest) { Print(index + (rest + ...)); }
__global__ __vector__ void on_vector(void) { Print(1); }
int main() {
  set_by_the_host = 7;
  on_cube<<<1>>>(1, 2, -2);
  on_cube<<<1>>>(int64_t{5}, -5);
  on_vector<<<1>>>();
  elsewhere<<<1>>>(nullptr, 0, 9);
  aclrtSynchronizeStream(nullptr);
  std::printf("%d", constructions);
}
"""
OTHER = """
#include "shared.h"
__aicore__ int KindElsewhere() { return Kind(); }
extern "C" __global__ __cube__ void elsewhere(GM_ADDR, const unsigned int, int last) {
  AscendC::printf("%d %d\\n", Kind(), last);
}
"""
# A kernel of each kind, so that the program needs both kinds of core.
BOTH = """
__global__ __cube__ void on_cube(GM_ADDR x) { Work<int>(x); }
__global__ __vector__ void on_vector(GM_ADDR x) { Work<int>(x); }
int main() {
  void* x;
  aclrtMalloc(&x, 32, ACL_MEM_MALLOC_HUGE_FIRST);
  on_cube<<<1>>>((GM_ADDR)x);
  on_vector<<<1>>>((GM_ADDR)x);
  aclrtSynchronizeStream(nullptr);
}"""


@pytest.fixture(autouse=True)
def _in_a_folder(build_cache, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def runs(monkeypatch):
    """The arguments of each run of the compiler on main.asc or on its text."""
    seen, run = [], Compiler.run

    def noting(self, *arguments, text=""):
        if "main.asc" in text or Path("main.asc") in arguments:
            seen.append(arguments)
        return run(self, *arguments, text=text)

    monkeypatch.setattr(Compiler, "run", noting)
    return seen


def work(body):
    return f"template <class T> __aicore__ void Work(GM_ADDR x) {{\n{body}\n}}{BOTH}"


@pytest.mark.parametrize("compiler", COMPILERS)
def test_each_kind_of_core_has_its_own_code_and_the_hosts_variables(compiler, monkeypatch):
    if compiler:
        monkeypatch.setenv("CXX", compiler)
    for name, code in {"shared.h": SHARED, "main.asc": MAIN, "other.asc": OTHER}.items():
        Path(name).write_text(code)
    units = [TranslationUnit(Path(name), preludes.PROGRAM) for name in ("other.asc", "main.asc")]
    assert output(Builder("it", [], [], allow=["device-code"]).build(units)).split("\n") == [
        "cube 1 10 1 1, 1 2 3 7",
        "cube 1 1 1 1, 1 2 3 7",
        "vector 2 20 2 2, 1 2 3 7",
        "1 9",
        "3",
    ]


def test_a_test_at_run_time_needs_one_build(runs):
    code = work('if ASCEND_IS_AIC printf("cube "); else if (g_coreType == AIV) printf("vector");')
    assert output(build(code.replace("printf", "AscendC::printf"))[1]) == "cube vector"
    assert ["-E" in each for each in runs] == [True, False]


def test_a_discarded_branch_need_not_compile(runs):
    code = work("""if ASCEND_IS_AIC { if ASCEND_IS_AIV T::nothing(); AscendC::printf("cube"); }""")
    assert output(build(code)[1]) == "cube"
    runs.clear()
    build(code)
    assert ["-E" in each for each in runs] == [True]


def test_the_cubes_text_is_cached_until_one_of_its_headers_changes(runs):
    code = work("""#ifdef __DAV_C220_CUBE__
      #include "cube.h"
    #elif defined(__DAV_C220_VEC__) && defined(__DAV_VEC__)
      AscendC::printf(" vector");
    #endif""")
    assert "no header cube.h" in str(refusal(code))
    for word in "old", "new":
        Path("cube.h").write_text(f'AscendC::printf("{word}");')
        assert output(build(code)[1]) == f"{word} vector"
    runs.clear()
    assert Path("cube.h") in [Path(each.name) for each in build(code)[0].files]
    assert len(runs) == 1


@pytest.mark.parametrize(
    "body",
    [
        """int both = unknown;  // compile-error: unknown(?!.*cube core)
        #ifdef __DAV_CUBE__
        int one = other;  // compile-error: other.*for a cube core
        #endif""",
        """x[0] = x[1] * 0.1;  // compile-error: double(?!.*cube core)
        if constexpr (g_coreType == AIC) malloc(1);  // compile-error: heap.*for a cube core""",
    ],
)
def test_an_error_of_either_build_is_reported_once(body):
    findings = refusal(work(body)).findings
    assert_marks(work(body), findings)
    assert len(findings) == 2


def test_a_pointer_is_checked_in_the_cubes_build(capfd):
    Path("main.asc").write_text(START + work("if constexpr (g_coreType == AIC) x[4096] = 1;"))
    assert main(["sim", "main.asc"]) == 1
    assert "main.asc:5:" in capfd.readouterr().err


def test_a_destructor_that_waits_does_not_hide_a_fault(capfd):
    body = """struct Stage { __aicore__ ~Stage() { WaitFlag<HardEvent::MTE1_MTE2>(0); } } stage;
    Trap();
    SetFlag<HardEvent::MTE1_MTE2>(0);"""
    Path("main.asc").write_text(START + work(body))
    assert main(["sim", "main.asc"]) == 1
    assert "Trap at main.asc:6" in capfd.readouterr().err


def test_a_kernel_that_the_cubes_build_lacks_is_unsupported(capfd):
    Path("main.asc").write_text(
        START
        + """struct Cube {}; struct Vector {};
    using Own = std::conditional_t<g_coreType == AIC, Cube, Vector>;
    __global__ __cube__ void kernel(Own) {}
    __global__ __vector__ void other() {}
    int main() { kernel<<<1>>>(Own()); }"""
    )
    assert main(["sim", "main.asc"]) == 1
    assert "main.asc:6: unsupported" in capfd.readouterr().err


@pytest.mark.parametrize(
    ("kernel", "other"),
    [
        ("__cube__ void kernel() {", "VEC"),
        ("void kernel() { KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_AIV_ONLY);", "CUBE"),
    ],
)
def test_kernels_of_one_kind_are_not_built_for_the_other(kernel, other):
    code = f"""__global__ {kernel}
    #ifdef __DAV_{other}__
      not code
    #endif
      constexpr int kind = g_coreType;
      AscendC::printf("%d", kind);
    }}
    int main() {{ kernel<<<1>>>(); aclrtSynchronizeStream(nullptr); }}"""
    assert output(build(code)[1]) == ("1" if other == "VEC" else "2")


def test_a_kernel_takes_the_system_workspace_from_a_marked_parameter():
    code = "__global__ void kernel(GM_ADDR x, __kfc_workspace__ GM_ADDR room, int) {}"
    assert "::wavetile::sim::declare_system_workspace(room);}" in translate(SourceText(code))


def test_code_for_the_host_alone_is_not_dropped():
    code = "int main() {{\n#ifndef __NPU_ARCH__\n{}\n#endif\n}}"
    build(code.format(""))
    assert refusal(code.format("return 3;")).verdict == "unsupported"


def test_a_members_wider_type_is_not_blamed_on_the_author():
    code = "uint16_t least(AscendC::DataCopyParams p) { return std::min(p.blockLen, uint16_t{1}); }"
    assert refusal(code).verdict == "unsupported"


@pytest.mark.parametrize(
    ("left_out", "named"),
    [
        ("order<HardEvent::MTE2_MTE1>();", "the event MTE2_MTE1"),
        ("order<HardEvent::MTE1_M>();", "the event MTE1_M"),
        ("order<HardEvent::M_FIX>();", "the event M_FIX"),
        ("CrossCoreSetFlag<2, PIPE_FIX>(PRODUCT_IS_READY);", "deadlock"),
    ],
)
def test_the_manuals_mixed_kernel_needs_each_of_its_orders(left_out, named, tmp_path, capfd):
    source = (ROOT / "examples/simulator/mixed.asc").read_text()
    (tmp_path / "mixed.asc").write_text(source.replace(left_out, ""))
    assert main(["sim", str(tmp_path / "mixed.asc")]) != 0
    assert named in capfd.readouterr().err
