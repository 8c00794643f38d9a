"""What the build adds for cube cores and for the system's workspace."""

from pathlib import Path

import pytest
from marked_source import START, build, output, refusal

from wavetile._cli import main
from wavetile._sim import preludes
from wavetile._sim.build import Builder, TranslationUnit
from wavetile._sim.source_text import SourceText
from wavetile._sim.translate import translate


@pytest.fixture(autouse=True)
def _in_a_folder(build_cache, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def translated(code):
    Path("main.asc").write_text(START + code)
    seen = []

    def look(text):
        seen.append(text)
        raise InterruptedError

    with pytest.raises(InterruptedError):
        Builder("it", [], []).build([TranslationUnit(Path("main.asc"), preludes.PROGRAM, "", look)])
    return seen[0]


def test_a_kernel_is_built_for_a_vector_core():
    code = """__global__ __aicore__ void kernel() {
    #ifdef __DAV_C220_CUBE__
      return;
    #endif
    #if defined(__DAV_C220_VEC__) && defined(__DAV_VEC__)
      AscendC::printf("vector");
    #endif
    }
    int main() { kernel<<<1>>>(); aclrtSynchronizeStream(nullptr); }"""
    assert "declare_cube_code" not in translated(code)
    assert output(build(code)[1]) == "vector"


@pytest.mark.parametrize("condition", ["ifdef __DAV_CUBE__", "ifndef __DAV_C220_VEC__"])
def test_each_kernel_declares_the_cube_cores_code(condition):
    text = translated(f"""__global__ __mix__(1, 2) void first() {{
    #{condition}
      Mmad();
    #endif
    }}
    __global__ void second() {{}}""")
    assert text.count('declare_cube_code(::wavetile::sim::Site("main.asc", 6));') == 2


def test_a_kernel_takes_the_system_workspace_from_a_marked_parameter():
    text = translated("__global__ void kernel(GM_ADDR x, __kfc_workspace__ GM_ADDR room, int) {}")
    assert "{::wavetile::sim::declare_system_workspace(room);}" in text


def test_only_a_test_of_the_cores_type_stops_being_constexpr():
    code = "if constexpr (sim::core_type(0) == 1) {} if constexpr (N && sim::core_type(0) == 1) {}"
    assert translate(SourceText(code)).split() == code.replace("constexpr", "", 1).split()


def test_a_cube_kernel_does_not_run_a_vector_cores_code(capfd):
    Path("main.asc").write_text(
        START
        + """__global__ KIND void kernel() {
    #ifdef __DAV_VEC__
      AscendC::printf("vector");
    #endif
    }
    int main() { kernel<<<1>>>(); }"""
    )
    assert main(["sim", "main.asc", "-DKIND=__vector__"]) == 0
    assert main(["sim", "main.asc", "-DKIND=__cube__"]) == 1
    assert "unsupported: a cube core lacks this" in capfd.readouterr().err


def test_code_for_the_host_alone_is_not_dropped():
    code = "int main() {{\n#ifndef __NPU_ARCH__\n{}\n#endif\n}}"
    build(code.format(""))
    assert refusal(code.format("return 3;")).verdict == "unsupported"


def test_a_members_wider_type_is_not_blamed_on_the_author():
    code = "uint16_t least(AscendC::DataCopyParams p) { return std::min(p.blockLen, uint16_t{1}); }"
    assert refusal(code).verdict == "unsupported"
