"""What an operator shares with its repository, and the operators that the simulator is not for."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from marked_source import assert_marks, build, output, refusal

import wavetile as wt
from manual import ROOT
from wavetile._sim.errors import Unsupported
from wavetile._sim.source_tree import SourceTree

pytestmark = pytest.mark.usefixtures("build_cache")
X = np.arange(8, dtype=np.float32)
A2 = "Ascend910B1"


def write(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)


def prepend(path, text):
    path.write_text(f"{text}\n{path.read_text()}")


def names(paths):
    return [path.name for path in paths]


@pytest.fixture
def root(tmp_path):
    root = tmp_path.resolve() / "my ops"
    write(root, {"common/include/empty.h": "", "cmake/empty.cmake": ""})
    return root


@pytest.fixture
def folder(root):
    return shutil.copytree(ROOT / "examples/simulator/scaled_sum", root / "sums/scaled_sum")


SHARED = {
    "CMakeLists.txt": "set(TOP ${CMAKE_CURRENT_SOURCE_DIR})\ninclude(cmake/targets.cmake)",
    "cmake/targets.cmake": """
        list(APPEND FOR_TILING ${TOOLKIT}/include "${TOP}/utils/inc")
        target_include_directories(${HOST}_tiling_obj PRIVATE ${FOR_TILING})
        target_compile_definitions(${HOST}_tiling_obj PRIVATE PART=$<IF:$<BOOL:1>,"[mine]","">)
    """,
    "utils/inc/my_log.h": """
        #include "base/alog_pub.h"
        #define MY_LOG(level, ...) if (CheckLogLevel(OP, level)) DlogRecord(OP, level, __VA_ARGS__)
    """,
    "common/include/base/rule.h": """
        struct Rule { virtual long Most() const; };
        extern const long most_tiles;
        long TileLength();
    """,
    "common/src/base/rule.cpp": """
        #include "base/rule.h"
        long Rule::Most() const { return most_tiles * TileLength(); }
    """,
    "common/src/sizes.cpp": '#include "base/rule.h"\nconst long most_tiles = 2;',
    "common/src/tiles.cpp": "long TileLength() { return 4; }",
    "common/src/unused.cpp": "#error",
    "common/include/kernel/bounds.h": "#pragma once\nconstexpr int BOUND = 1;",
    "sums/scaled_sum/op_host/aclnn_scaled_sum.cpp": "#error",
    "sums/scaled_sum/op_host/scaled_sum_proto.cpp": "#error",
    "sums/scaled_sum/op_host/op_tiling/arch35/later.cpp": "#error",
}
CHECK_LENGTH = """
  MY_LOG(DLOG_INFO, "%s", "dropped");
  if (tiling->length > Rule().Most()) {
    MY_LOG(DLOG_ERROR, "%s at most %ld", PART, Rule().Most());
    return ge::GRAPH_FAILED;
  }
  return ge::GRAPH_SUCCESS;
"""


def test_an_operator_gets_what_its_repository_shares(root, folder):
    write(root, SHARED)
    tiling = folder / "op_host/op_tiling/tiling.cpp"
    (folder / "op_host/scaled_sum_tiling.cpp").rename(tiling)
    tiling.write_text(tiling.read_text().replace("return ge::GRAPH_SUCCESS;", CHECK_LENGTH))
    prepend(tiling, '#include "base/rule.h"\n#include "my_log.h"')
    prepend(
        folder / "op_kernel/scaled_sum.cpp",
        '#include "register/op_impl_registry.h"\n'
        '#include "bounds.h"\n#include "../common/bounds.h"\nconstexpr int INT_MAX = BOUND;',
    )
    operator = wt.sim.load(folder)
    np.testing.assert_array_equal(operator(X, X), 2 * X)
    with pytest.raises(wt.sim.Fault, match=r"tiling\.cpp:\d+: \[mine\] at most 8") as caught:
        operator(np.tile(X, 2), np.tile(X, 2))
    assert "dropped" not in str(caught.value)


def test_the_build_files_name_sources_and_folders(root, folder):
    write(
        root,
        {
            "sums/common/inc/of_the_family.h": "",
            "sums/common/op_host/split.cpp": "",
            "sums/common/op_host/arch35/later.cpp": "",
            "products/helpers/op_host/helpers.cpp": "",
            "products/helpers/op_host/helpers_def.cpp": "",
            "tools/tile.h": "",
            "third_party/catlass/include/catlass/catlass.hpp": "",
            "sums/scaled_sum/op_kernel/for_a2.cpp": "",
            "sums/scaled_sum/op_host/CMakeLists.txt": """
                get_filename_component(TOOLS "${CMAKE_SOURCE_DIR}/tools" ABSOLUTE)
                add_ops_compile_options(OP_NAME ScaledSum OPTIONS -I${TOOLS} -DWIDE=1)
                add_kernel_sources(KERNEL_SRC for_a2.cpp COMPUTE_UNITS ascend910b)
                add_modules_sources(OPTYPE scaled_sum DEPENDENCIES helpers)
                target_sources(${HOST}_tiling_obj PRIVATE
                    ../../common/op_host/split.cpp ../../common/op_host/arch35/later.cpp)
                target_compile_definitions(${HOST}_tiling_obj PRIVATE A=1 _GLIBCXX_USE_CXX11_ABI=0)
                target_compile_definitions(unit_tests PRIVATE B=1)
            """,
        },
    )
    tree = SourceTree(folder)
    assert names(tree.optional_host_sources) == ["helpers.cpp", "split.cpp"]
    assert root / "common/include" in tree.host_include
    assert tree.host_macros == ["A=1"]
    assert {root / "tools", root / "third_party/catlass/include"} <= {*tree.kernel_include}
    assert tree.kernel_macros("ScaledSum", A2) == ["WIDE=1"]
    sources = [tree.kernel_source("ScaledSum", soc, "scaled_sum") for soc in (A2, "Ascend910_9391")]
    assert names(sources) == ["for_a2.cpp", "scaled_sum.cpp"]


@pytest.mark.parametrize("place", ["scaled_sum/op_host/all_arch35.cpp", "sum/op_host/both.cpp"])
def test_the_tiling_is_found_where_it_is_registered(root, folder, place):
    write(root / "sums", {place: "", "other/op_host/tiling.cpp": "IMPL_OP(Other).Tiling(Tile);"})
    assert SourceTree(folder).optional_host_sources == []
    (folder / "op_host/scaled_sum_tiling.cpp").replace(root / "sums" / place)
    assert SourceTree(folder).optional_host_sources == [root / "sums" / place]


TWO_STYLES = {
    "op_host/scaled_sum_tiling.cpp": """
        #include "../op_kernel/scaled_sum_tiling_key.h"
        #include "graph/operator_reg.h"
        #include "register/op_impl_registry.h"
        REG_OP(ScaledSum).INPUT(x, TensorType({DT_FLOAT})).OP_END_FACTORY_REG(ScaledSum)
        namespace optiling {
        BEGIN_TILING_DATA_DEF(ScaledSumTiling)
        TILING_DATA_FIELD_DEF(int64_t, length)
        TILING_DATA_FIELD_DEF(float, alpha)
        END_TILING_DATA_DEF
        REGISTER_TILING_DATA_CLASS(ScaledSum, ScaledSumTiling)
        void Save(TilingDef& data, gert::TilingData& raw) {
          data.SaveToBuffer(raw.GetData(), raw.GetCapacity());
          raw.SetDataSize(data.GetDataSize());
        }
        ge::graphStatus Tile(gert::TilingContext* context) {
          ScaledSumTiling data;
          data.set_length(8);
          Save(data, *context->GetRawTilingData());
          if (*context->GetAttrs()->GetFloat(0) == 3)
            data.SetDataPtr(context->GetRawTilingData()->GetData());
          data.set_alpha(3);
          ASCENDC_TPL_SEL_PARAM(context, ge::DT_FLOAT, true);
          return context->SetBlockDim(1);
        }
        IMPL_OP_OPTILING(ScaledSum).Tiling(Tile);
        }
    """
}


def test_a_tiling_class_reaches_the_kernels_own_struct(folder):
    write(folder, TWO_STYLES)
    operator = wt.sim.load(folder)
    np.testing.assert_array_equal(operator(X, X), X)
    np.testing.assert_array_equal(operator(X, X, alpha=3), 4 * X)


def refused(folder):
    with pytest.raises(Unsupported) as caught:
        wt.sim.load(folder)(X, X)
    (finding,) = caught.value.findings
    return f"{Path(finding.file).name}: {finding.message}"


def test_hccl_is_unsupported(folder):
    definition = folder / "op_host/scaled_sum_def.cpp"
    prepend(definition, '// MC2().HcclGroup("group");')
    SourceTree(folder)
    prepend(definition, 'void Join(OpDef& op) { op.MC2().HcclGroup("group"); }')
    assert refused(folder).startswith("scaled_sum_def.cpp: the simulator lacks Hccl")


def test_a_pytorch_host_is_unsupported(folder):
    shutil.rmtree(folder / "op_host")
    write(folder, {"op_host/launch.h": "at::Tensor scaled_sum(const at::Tensor& x);"})
    assert refused(folder) == "launch.h: the simulator lacks a host that is a PyTorch extension"


@pytest.mark.parametrize("is_declared_for_a2", [False, True])
def test_the_ascend_950_is_unsupported(folder, is_declared_for_a2):
    chips = ["ascend950", *["ascend910b"] * is_declared_for_a2]
    code = "".join(f'AddConfig("{chip}");' for chip in chips)
    write(folder, {"op_host/scaled_sum_def.cpp": f"{code} OP_ADD(ScaledSum);"})
    if is_declared_for_a2:
        (folder / "op_kernel/scaled_sum.cpp").rename(folder / "op_kernel/scaled_sum_apt.cpp")
    assert "the simulator lacks the Ascend 950" in refused(folder)


def test_catlass_is_named_until_the_repository_has_it(root, folder):
    uses = '#include "catlass/catlass.hpp"\nstruct Tile : Catlass::Shape<8> { int a = rows; };'
    prepend(folder / "op_kernel/scaled_sum.cpp", uses)
    assert refused(folder).startswith("scaled_sum.cpp: the simulator lacks CATLASS")
    library = "namespace Catlass { template <int N> struct Shape { enum { rows = N }; }; }"
    write(root, {"third_party/catlass/include/catlass/catlass.hpp": library})
    np.testing.assert_array_equal(wt.sim.load(folder)(X, X), 2 * X)


def test_the_headers_of_an_absent_library_are_not_the_authors(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    error = refusal('#include "ge/ge_api.h"\n#include "graph.h"\nint main() { ge::Graph graph; }')
    assert type(error) is Unsupported
    assert [each.message for each in error.findings] == ["the simulator lacks GE, the graph engine"]


HABITS = """
KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_MIX_AIC_1_1);
__BLOCK_LOCAL__ __inline__ int of_this_core;
const __gm__ int32_t digits[3] = {0, 5, 7};
__global__ __aicore__ void habits() {
  GlobalTensor<int32_t> table;
  table.SetGlobalBuffer((__gm__ int32_t*)digits);
  of_this_core = table.GetValue(g_coreType);
  if TILING_KEY_IS(0) AscendC::printf("%d", of_this_core);
}
int main() { habits<<<1>>>(); aclrtSynchronizeStream(nullptr); }
"""


def test_a_kernels_type_and_its_tables_may_be_declared_outside_it(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert sorted(output(build(HABITS)[1])) == ["5", "7"]


MATMULS = """
#include "lib/matmul_intf.h"
using Plain = MatmulType<TPosition::GM, CubeFormat::ND, half>;
using Columns = MatmulType<TPosition::GM, CubeFormat::COLUMN_MAJOR, half>;
constexpr MatmulConfig with_relu{.enableRelu = true};
template <const auto& Config, class... Types>
struct Same : Impl::Detail::MatmulPolicy<Config, Types...> {};
template <const auto& Config, class... Types> struct Own : Same<Config, Types...> {
  using CopyCubeInA = int; };
template <template <const auto&, class...> class Policy>
using With = Matmul<Plain, Plain, Plain, Plain, CFG_NORM, MatmulCallBackFunc<>, Policy>;
__global__ __aicore__ void products(TCubeTiling tiling, LayerNormTiling rows) {
  With<Same> fine;
  Matmul<Plain, Plain, Plain, Plain, with_relu> a;  // unsupported: enableRelu
  Matmul<Columns, Plain, Plain> b;  // unsupported: CubeFormat
  With<Own> c;  // unsupported: modules of its own
  rows.get_loopRound();  // unsupported: get_loopRound
}
"""


def test_an_option_that_would_change_a_product_is_not_ignored(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert_marks(MATMULS, refusal(MATMULS).findings)
    module = "struct In : Inner { MATMUL_USE_MODULE(Context); };  // unsupported: modules"
    assert_marks(module, refusal(module).findings)
