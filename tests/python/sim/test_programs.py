"""`wavetile sim FILE`."""

import re
import subprocess
from pathlib import Path

import pytest

from wavetile._cli import main

pytestmark = pytest.mark.usefixtures("build_cache")

PROGRAM = """#include "acl/acl.h"
#include "kernel_operator.h"
using namespace AscendC;
namespace my {{ template <class T, int N> __global__ __mix__(1, 2) void fill(GM_ADDR y, int at) {{
  GlobalTensor<T> out;
  out.SetGlobalBuffer((__gm__ T*)y + N * GetBlockIdx());
  LocalTensor<T> tile(TPosition::VECOUT, 0, N);
  CreateVecIndex(tile, T(at + N * GetBlockIdx()), N);
  {kernel}
  DataCopy(out, tile, N);
}} }}
int main(int count, char** words) {{
  uint8_t* y;
  int32_t host[16];
  aclrtMalloc((void**)&y, sizeof host, ACL_MEM_MALLOC_HUGE_FIRST);
  my::fill<std::conditional_t<true, int32_t, float>,
           8><<<1, nullptr,
                nullptr>>>(y, count); aclrtSynchronizeDevice();
  {host}
  aclrtMemcpy(host, sizeof host, y, sizeof host, ACL_MEMCPY_DEVICE_TO_HOST);
  std::printf("<<<%d>>>(%d) %s\\n", host[0], host[15], words[count - 1]);
  return STATUS;
}}
"""


@pytest.fixture
def run(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)

    def run(*options, kernel="PipeBarrier<PIPE_ALL>();", host="", status=0, encoding="utf-8"):
        Path("my program.asc").write_text(PROGRAM.format(kernel=kernel, host=host), encoding)
        ended = main(["sim", "my program.asc", f"-DSTATUS={status}", *options])
        printed = capfd.readouterr()
        return ended, printed.out, re.sub(r"wavetile: compiling .*\n", "", printed.err)

    return run


def test_a_program_gets_its_arguments_and_gives_its_status(run):
    status, out, err = run("-o", "chart.svg", "--", "-x", "last", status=3)
    assert (status, out) == (3, "<<<3>>>(18) last\n")
    assert re.match(r"my::fill: [\d.]+ us modelled on Ascend910B1.*\n  cores +2 of 48", err)
    assert "MTE3" in Path("chart.svg").read_text()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "gbk"])
def test_a_source_may_be_saved_in_other_ways(run, encoding):
    assert run(host="// 主机\r", encoding=encoding)[0] == 0


def test_a_second_run_only_preprocesses(run, monkeypatch):
    assert run()[0] == 0
    commands, start = [], subprocess.Popen
    monkeypatch.setattr(
        subprocess, "Popen", lambda words, **rest: commands.append(words) or start(words, **rest)
    )
    assert run(host="// A new comment.")[0] == 0
    assert [words for words in commands[:-1] if "-E" not in words] == []


def test_a_fault_names_the_authors_line_and_keeps_the_chart(run):
    Path("chart.svg").write_text("earlier")
    status, _, err = run("-o", "chart.svg", kernel="")
    assert status == 1
    assert err.startswith(
        "wavetile: core 0, DataCopy at my program.asc:10: missing synchronisation"
    )
    assert Path("chart.svg").read_text() == "earlier"


def test_an_allowed_check_warns_once_for_a_line(run):
    status, _, err = run("--allow", "missing-synchronisation", kernel="")
    assert (status, err.count("warning: ")) == (0, 1)
    assert run("--allow", "race", kernel="")[0] == 1


C_STYLE = """#include "acl/acl.h"
#include "c_api/asc_simd.h"
__global__ __vector__ void twice_the_square(__gm__ float* values) {
  __ubuf__ float x[64];
  __ubuf__ float y[64];
  __ubuf__ float* both[] = {x, y};
  asc_copy_gm2ub_sync(both[0], values, sizeof x);
  asc_add_sync(both[1], x, x, 64);
  asc_mul(y, y, x, 1, 1, 1, 1, 8, 8, 8);
  asc_sync_notify(PIPE_V, WAITER, EVENT_ID0);
  asc_sync_wait(PIPE_V, WAITER, EVENT_ID0);
  asc_copy_ub2gm(values, y, sizeof y);
}
int main() {
  float host[64] = {3}, *values;
  aclrtMalloc((void**)&values, sizeof host, ACL_MEM_MALLOC_HUGE_FIRST);
  aclrtMemcpy(values, sizeof host, host, sizeof host, ACL_MEMCPY_HOST_TO_DEVICE);
  twice_the_square<<<1>>>(values);
  aclrtSynchronizeDevice();
  aclrtMemcpy(host, sizeof host, values, sizeof host, ACL_MEMCPY_DEVICE_TO_HOST);
  return host[0];
}
"""


def test_the_c_api_works_on_arrays_in_ub(tmp_path, capfd):
    source = tmp_path / "c.asc"
    source.write_text(C_STYLE)
    assert main(["sim", str(source), "-DWAITER=PIPE_MTE3"]) == 18
    assert main(["sim", str(source), "-DWAITER=PIPE_MTE2"]) == 1
    assert "c.asc:12: missing synchronisation" in capfd.readouterr().err


@pytest.mark.parametrize(
    ("host", "message"),
    [
        (
            "aclrtMemcpy(y, 999, host, 999, ACL_MEMCPY_HOST_TO_DEVICE);",
            "aclrtMemcpy at my program.asc:19: refused call: 999 bytes lie outside",
        ),
        ("return *y;", "my program.asc:19: the program was stopped by a bad pointer"),
        ("std::vector<int>().at(1);", "my program.asc:19: an exception was not caught"),
        ("assert(count == 0);", "my program.asc:19: the program was stopped by a failed assert"),
    ],
)
def test_the_hosts_mistakes_are_messages_too(run, host, message):
    status, _, err = run(host=host)
    assert (status, message in err) == (1, True), err


def test_other_failures_to_build_are_short(run, monkeypatch):
    assert re.fullmatch(
        r"wavetile: .* does not compile:\n  my program.asc:19: expected .*\n",
        run(host="int x = ;")[2],
    )
    assert "elsewhere() is never defined" in run(host="void elsewhere(); elsewhere();")[2]
    assert main(["sim", "absent.asc"]) == 1
    monkeypatch.setenv("CXX", "no-such-compiler")
    assert "there is no C++ compiler named no-such-compiler" in run()[2]
