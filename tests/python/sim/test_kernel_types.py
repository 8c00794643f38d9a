"""The type of a kernel that declares none, or that declares it late."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from marked_source import START, build, output

import wavetile as wt
from wavetile._sim import preludes
from wavetile._sim.build import Builder, TranslationUnit

# The instructions never run, so only the build can know of them. They are in another source.
WORK = """
__aicore__ void Multiply() {
  Mmad(LocalTensor<float>(), LocalTensor<half>(), LocalTensor<half>(), MmadParams());
}
__aicore__ void Clear() { Duplicate(LocalTensor<float>(), 0.0f, 8); }
__aicore__ void Fetch() { DataCopy(LocalTensor<float>(), GlobalTensor<float>(), 8); }
"""
# Each core says which kind it is, through a pointer that the build cannot follow.
DECLARATIONS = """
__aicore__ void Multiply();
__aicore__ void Clear();
__aicore__ void Fetch();
using Say = void (*)();
void SayKind() { AscendC::printf("%d", wavetile::sim::core_type(0)); }
"""
ONE_BUILD = {
    "if (never) Fetch();": "2",
    "if (never) { Fetch(); Multiply(); }": "1",
    "if (never) { Multiply(); Clear(); }": "122",
    "if (never) { if ASCEND_IS_AIC Multiply(); else Fetch(); }": "122",
    "KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_MIX_AIC_1_1); if (never) Multiply();": "12",
}
TWO_BUILDS = {
    "if constexpr (g_coreType == AIV) if (never) Fetch();": "2",
    "if constexpr (g_coreType == AIC) if (never) { Fetch(); Multiply(); }": "1",
    "if (never) { if constexpr (g_coreType == AIC) Multiply(); else Fetch(); }": "122",
    "if (g_coreType == AIV) return; KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_AIC_ONLY);": "1",
    "if (g_coreType == AIV) return; KERNEL_TASK_TYPE(0, KERNEL_TYPE_AIC_ONLY);": "1",
}


@pytest.fixture(autouse=True)
def _in_a_folder(build_cache, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("kernels", [ONE_BUILD, TWO_BUILDS], ids=["one build", "two builds"])
def test_a_block_has_the_cores_that_its_instructions_need(kernels):
    definitions, launches = DECLARATIONS, ""
    for number, body in enumerate(kernels):
        definitions += f"__global__ void kernel{number}(bool never, Say say) {{ {body} say(); }}\n"
        launches += f'kernel{number}<<<1>>>(false, SayKind); aclrtSynchronizeStream(0); puts("");'
    Path("work.asc").write_text(START + WORK)
    Path("main.asc").write_text(f"{START}{definitions}int main() {{ {launches} }}")
    units = [TranslationUnit(Path(name), preludes.PROGRAM) for name in ("main.asc", "work.asc")]
    lines = output(Builder("it", [], []).build(units)).splitlines()
    assert ["".join(sorted(line)) for line in lines] == list(kernels.values())


def test_a_matmul_for_cube_cores_alone_runs_the_cubes_build():
    code = """#define ASCENDC_CUBE_ONLY
    #include "lib/matmul_intf.h"
    using Halves = MatmulType<TPosition::GM, CubeFormat::ND, half>;
    __global__ void kernel(const TCubeTiling* never) {
    #ifdef __DAV_C220_CUBE__
      AscendC::printf("cube");
    #else
      AscendC::printf("vector");
    #endif
      TPipe pipe;
      Matmul<Halves, Halves, Halves> product;
      if (never) REGIST_MATMUL_OBJ(&pipe, GetSysWorkSpacePtr(), product, never);
    }
    int main() { kernel<<<1>>>(nullptr); aclrtSynchronizeStream(nullptr); }"""
    assert output(build(code)[1]) == "cube"


def test_an_operators_cores_each_run_their_own_build():
    shutil.copytree(Path(__file__).parent / "operators/round_trip", "round_trip")
    Path("round_trip/op_kernel/round_trip.cpp").write_text("""
    #include "kernel_operator.h"
    template <int32_t Core = g_coreType> constexpr float value = 10 * Core;
    extern "C" __global__ __aicore__ void round_trip(GM_ADDR, GM_ADDR y, GM_ADDR, GM_ADDR) {
      KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_MIX_AIC_1_1);
    #ifdef __DAV_C220_CUBE__
      auto* line = (__gm__ float*)y + 16 * AscendC::GetBlockIdx();
    #else
      auto* line = (__gm__ float*)y + 16 * AscendC::GetBlockIdx() + 32;
    #endif
      for (int i = 0; i < 16; ++i) line[i] = value<>;
    }""")
    result = wt.sim.load("round_trip")(np.zeros(64, np.float32))
    np.testing.assert_array_equal(result, np.repeat([10, 20], 32))
