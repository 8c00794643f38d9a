// The Matmul API.
#include <deque>

#include "lib/matmul_intf.h"
#include "rig.h"

namespace wavetile::test {
namespace {

using tiling::TCubeTiling;
using Factor = MatmulType<TPosition::GM, CubeFormat::ND, float>;
using Product = Matmul<Factor, Factor, MatmulType<TPosition::VECIN, CubeFormat::ND, float>, Factor>;

/// 20 x 1 times 1 x 35, in tiles of 16 x 16.
constexpr TCubeTiling outer_product{.usedCoreNum = 1,
                                    .M = 20,
                                    .N = 35,
                                    .Ka = 1,
                                    .Kb = 1,
                                    .singleCoreM = 20,
                                    .singleCoreN = 35,
                                    .singleCoreK = 1,
                                    .baseM = 16,
                                    .baseN = 16,
                                    .baseK = 16,
                                    .depthA1 = 1,
                                    .depthB1 = 1,
                                    .stepM = 1,
                                    .stepN = 1,
                                    .isBias = 1,
                                    .iterateOrder = 0,
                                    .stepKa = 1,
                                    .stepKb = 1,
                                    .dbL0A = 1,
                                    .dbL0B = 1,
                                    .dbL0C = 1};

class Cube : public Simulator {
 protected:
  using Change = void (*)(TCubeTiling&, bool broken);

  void expect_refusal(std::string_view reason, Change change) {
    expect_fault({"REGIST_MATMUL_OBJ", reason}, [&](bool broken) {
      KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_MIX_AIC_1_2);
      TCubeTiling tiling = outer_product;
      change(tiling, broken);
      TPipe pipe;
      Product product;
      faults_next();
      REGIST_MATMUL_OBJ(&pipe, GetSysWorkSpacePtr(), product, &tiling);
    });
  }

  /// Calls `visit` on each tile of C[i][j] = (i + 1) * (j + 100).
  void for_each_tile(const TCubeTiling& tiling,
                     const std::function<void(const LocalTensor<float>&)>& visit) {
    run(1, [&] {
      KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_MIX_AIC_1_2);
      TPipe pipe;
      Product product;
      REGIST_MATMUL_OBJ(&pipe, GetSysWorkSpacePtr(), product, &tiling);
      if (GetBlockIdx() == 1) return;
      const auto tile = reserve(pipe, 256);
      product.SetTensorA(in[1]);
      product.SetTensorB(in[100]);
      while (product.Iterate()) {
        product.GetTensorC(tile, 0, true);
        visit(tile);
        PipeBarrier<PIPE_ALL>();
      }
      product.End();
    });
  }

  std::vector<float> corners(const TCubeTiling& tiling) {
    std::vector<float> all;
    for_each_tile(tiling, [&](const auto& tile) { all.push_back(tile.GetValue(0)); });
    return all;
  }
};

TEST_F(Cube, RefusesATilingThatOverflowsAMemory) {
  expect_refusal("L0A overflow", [](TCubeTiling& tiling, bool broken) {
    tiling.baseM = tiling.baseK = 128;
    tiling.dbL0A = broken ? 2 : 1;
  });
  expect_refusal("L0B overflow", [](TCubeTiling& tiling, bool broken) {
    tiling.baseN = 128;
    tiling.baseK = broken ? 144 : 128;
  });
  expect_refusal("L0C overflow", [](TCubeTiling& tiling, bool broken) {
    tiling.baseM = broken ? 144 : 128;
    tiling.baseN = 256;
  });
  expect_refusal("bias table overflow",
                 [](TCubeTiling& tiling, bool broken) { tiling.baseN = broken ? 272 : 256; });
  expect_refusal("L1 overflow", [](TCubeTiling& tiling, bool broken) {
    tiling.baseM = tiling.baseK = 128;
    tiling.depthA1 = tiling.stepKa = broken ? 8 : 7;
  });
}

TEST_F(Cube, RefusesATilingThatBreaksARule) {
  expect_refusal("a base size is 24",
                 [](TCubeTiling& tiling, bool broken) { tiling.baseM = broken ? 24 : 32; });
  expect_refusal("multiples of the product of their steps", [](TCubeTiling& tiling, bool broken) {
    tiling.stepKb = 2;
    tiling.depthB1 = broken ? 3 : 8;
  });
}

TEST_F(Cube, RefusesToRegisterWithoutACubeCore) {
  expect_fault({"REGIST_MATMUL_OBJ", "deadlock"}, [&](bool broken) {
    KERNEL_TASK_TYPE_DEFAULT(broken ? KERNEL_TYPE_AIV_ONLY : KERNEL_TYPE_MIX_AIC_1_2);
    TPipe pipe;
    Product product;
    faults_next();
    REGIST_MATMUL_OBJ(&pipe, GetSysWorkSpacePtr(), product, &outer_product);
  });
}

TEST_F(Cube, FindsAVectorCoreThatLeavesItsCubeCoreWaiting) {
  expect_fault({"REGIST_MATMUL_OBJ", "deadlock: core 1 ends", 1, 1}, [&](bool broken) {
    KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_MIX_AIC_1_2);
    if (broken && GetBlockIdx() == 1) return;
    TPipe pipe;
    Product product;
    faults_next();
    REGIST_MATMUL_OBJ(&pipe, GetSysWorkSpacePtr(), product, &outer_product);
  });
}

TEST_F(Cube, ChecksTheFactorsAndTheDestination) {
  const auto multiply = [&](const GlobalTensor<float>& b, uint32_t room, bool blames_iterate) {
    KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_MIX_AIC_1_2);
    TPipe pipe;
    Product product;
    REGIST_MATMUL_OBJ(&pipe, GetSysWorkSpacePtr(), product, &outer_product);
    product.SetTensorA(in);
    product.SetTensorB(b);
    faults_next();
    product.Iterate();
    if (!blames_iterate) faults_next();
    product.GetTensorC(reserve(pipe, room), 0, true);
  };
  expect_fault({"Iterate", "out of bounds"},
               [&](bool broken) { multiply(in[broken ? 1009 : 1008], 256, true); });
  expect_fault({"Iterate", "never written"},
               [&](bool broken) { multiply(broken ? unwritten.tensor() : in, 256, true); });
  expect_fault({"GetTensorC", "out of bounds"},
               [&](bool broken) { multiply(in, broken ? 248 : 256, false); });
}

TEST_F(Cube, ChecksAnAsynchronousProduct) {
  enum Mistake { none, no_workspace, small_workspace, no_flag, early_request };
  const auto multiply = [&](Mistake mistake, Mistake blamed) {
    const DeviceFloats tiles(mistake == small_workspace ? 1024 : 1536);
    TPipe pipe;
    Product product;
    REGIST_MATMUL_OBJ(&pipe, GetSysWorkSpacePtr(), product, &outer_product);
    if (GetBlockIdx() == 1) return;
    const auto tile = reserve(pipe, 256);
    if (mistake != no_workspace) product.SetWorkspace(tiles.tensor());
    for (int request = 0; request < 2; ++request) {
      product.SetTensorA(in);
      product.SetTensorB(in);
      faults_next();
      product.Iterate<false>();
      product.GetTensorC<false>(tile);
      if (mistake != no_flag) synchronise<HardEvent::MTE2_V>();
      if (blamed == no_flag) faults_next();
      Abs(tile, tile, 256);
      if (mistake != early_request) PipeBarrier<PIPE_ALL>();
      product.End();
    }
  };
  for (const auto& [mistake, expected] :
       {std::pair(no_workspace, Expected{"Iterate", "needs SetWorkspace"}),
        std::pair(small_workspace, Expected{"Iterate", "out of bounds"}),
        std::pair(no_flag, Expected{"Abs", "the event MTE2_V"}),
        std::pair(early_request, Expected{"Iterate", "the event MTE2_MTE3"})}) {
    expect_fault(expected,
                 [&, given = mistake](bool broken) { multiply(broken ? given : none, given); });
  }
}

TEST_F(Cube, HandsOverATileInTheWorkspaceOnlyIfAsynchronous) {
  expect_fault({"GetTensorC", "needs Iterate<false>"}, [&](bool broken) {
    const DeviceFloats tiles(1536);
    TPipe pipe;
    Product product;
    REGIST_MATMUL_OBJ(&pipe, GetSysWorkSpacePtr(), product, &outer_product);
    if (GetBlockIdx() == 1) return;
    product.SetWorkspace(tiles.tensor());
    product.SetTensorA(in);
    product.SetTensorB(in);
    if (!broken) product.Iterate<false>();
    faults_next();
    DataCopy(reserve(pipe, 256), product.GetTensorC<false>(), 256);
    product.End();
  });
}

/// Checks the last element of the last tile of `outer_product`, which has 4 rows of 3 columns.
template <CubeFormat Format>
void expect_async_tail(const GlobalTensor<float>& in, const DeviceFloats& tiles, uint32_t index) {
  TPipe pipe;
  Matmul<Factor, Factor, MatmulType<TPosition::VECIN, Format, float>, Factor> product;
  REGIST_MATMUL_OBJ(&pipe, GetSysWorkSpacePtr(), product, &outer_product);
  const auto tile = reserve(pipe, 256);
  product.SetWorkspace(tiles.tensor());
  product.SetTensorA(in[1]);
  product.SetTensorB(in[100]);
  while (product.template Iterate<false>()) {
    product.GetTensorC(tile);
    PipeBarrier<PIPE_ALL>();
  }
  EXPECT_EQ(tile.GetValue(index), 20 * 134);
}

TEST_F(Cube, FetchesAllOfATailTileInEachFormatAndNoMoreUnlessPedantic) {
  // They outlive the launch, so that no two cores get the same address.
  std::deque<DeviceFloats> workspaces;
  const auto ending_with = [&](std::size_t last_tiles_elements) -> const DeviceFloats& {
    return workspaces.emplace_back(std::size_t{5} * 256 + last_tiles_elements);
  };
  const auto kernel = [&] {
    expect_async_tail<CubeFormat::ND>(in, ending_with(12), 3 * 3 + 2);
    expect_async_tail<CubeFormat::ND_ALIGN>(in, ending_with(32), 3 * 8 + 2);
    expect_async_tail<CubeFormat::NZ>(in, ending_with(64), 3 * 16 + 2);
  };
  EXPECT_NE(fault_of(1, kernel).find("out of bounds"), std::string::npos);
  sim::settings().is_pedantic = false;
  EXPECT_EQ(fault_of(1, kernel), "");
}

TEST_F(Cube, RefusesUbInAKernelOfCubeCoresOnceItIsUsed) {
  expect_fault({.instruction = "Duplicate",
                .reason = "it is for a vector core, and the kernel has none",
                .is_on_cube_core = true},
               [&](bool broken) {
                 KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_AIC_ONLY);
                 TPipe pipe;
                 const LocalTensor<float> tensor = reserve(pipe, 8);
                 faults_next();
                 if (broken) Duplicate(tensor, 0.0F, 8);
               });
}

TEST_F(Cube, PacksATailTileAtItsOwnWidth) {
  std::vector<float> second_rows;
  const uint32_t pitches[] = {16, 16, 16, 16, 3, 3};
  for_each_tile(outer_product, [&](const auto& tile) {
    second_rows.push_back(tile.GetValue(pitches[second_rows.size()]));
  });
  EXPECT_EQ(second_rows, (std::vector<float>{200, 1800, 232, 2088, 264, 2376}));
}

TEST_F(Cube, VisitsTilesInBandsOfAStep) {
  TCubeTiling tiling = outer_product;
  EXPECT_EQ(corners(tiling), (std::vector<float>{100, 1700, 116, 1972, 132, 2244}));
  tiling.stepN = tiling.depthB1 = 2;
  EXPECT_EQ(corners(tiling), (std::vector<float>{100, 116, 1700, 1972, 132, 2244}));
  tiling.iterateOrder = 1;
  EXPECT_EQ(corners(tiling), (std::vector<float>{100, 116, 132, 1700, 1972, 2244}));
}

}  // namespace
}  // namespace wavetile::test
