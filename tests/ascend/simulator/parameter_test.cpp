// Instructions that Atlas A2 does not have, or not with these parameters.
#include "rig.h"

namespace wavetile::test {
namespace {

TEST_F(Simulator, RefusesCopyParametersOutOfRange) {
  expect_fault({"DataCopyPad", "out of range: 4096 blocks"}, [&](bool broken) {
    const DeviceFloats source(std::vector<float>(4096));
    TPipe pipe;
    const DataCopyExtParams blocks{static_cast<uint16_t>(broken ? 4096 : 4095), 4, 0, 0, 0};
    faults_next();
    DataCopyPad(reserve(pipe, 32768), source.tensor(), blocks, {});
  });
  expect_fault({"DataCopyPad", "not a whole number of float"}, [&](bool broken) {
    TPipe pipe;
    faults_next();
    DataCopyPad(reserve(pipe, 8), in, {1, broken ? 6U : 8U, 0, 0, 0}, {});
  });
  expect_fault({"DataCopyPad", "out of range: the padding"}, [&](bool broken) {
    TPipe pipe;
    const DataCopyPadExtParams<float> padding{true, static_cast<uint8_t>(broken ? 9 : 8), 0, 0};
    faults_next();
    DataCopyPad(reserve(pipe, 64), in, {1, 4, 0, 0, 0}, padding);
  });
}

TEST_F(Simulator, RefusesVectorParametersOutOfRange) {
  expect_fault({"Abs", "the mask must choose from 1 to 64 lanes"}, [&](bool broken) {
    TPipe pipe;
    const auto x = filled(pipe, 128);
    faults_next();
    Abs(x, x, broken ? 65 : 64, 1, {});
  });
  expect_fault({"WholeReduceSum", "out of range: repeatTime is 256"}, [&](bool broken) {
    TPipe pipe;
    faults_next();
    WholeReduceSum(reserve(pipe, 256), filled(pipe, 64), 64, broken ? 256 : 255, 1, 1, 0);
  });
  expect_fault({"Duplicate", "out of range: dstBlkStride is 0"}, [&](bool broken) {
    TPipe pipe;
    faults_next();
    Duplicate(reserve(pipe, 64), 1.0F, 64, 1, broken ? 0 : 1, 8);
  });
  expect_fault({"CompareScalar", "it must be a multiple of 64"}, [&](bool broken) {
    TPipe pipe;
    const auto bits = reserve<uint8_t>(pipe, 32);
    faults_next();
    CompareScalar(bits, filled(pipe, 64), 0.0F, CMPMODE::LT, broken ? 56 : 64);
  });
}

TEST_F(Simulator, RefusesAForbiddenOverlap) {
  expect_fault({"Abs", "forbidden overlap: dst must be apart"}, [&](bool broken) {
    TPipe pipe;
    const auto x = filled(pipe, 128);
    faults_next();
    Abs(x, x[broken ? 8 : 64], 64);
  });
  expect_fault({"Abs", "a repeat reads what an earlier repeat wrote"}, [&](bool broken) {
    TPipe pipe;
    const auto x = filled(pipe, 256);
    faults_next();
    Abs(x[broken ? 64 : 128], x, 128);
  });
  expect_fault({"Cast", "forbidden overlap"}, [&](bool broken) {
    TPipe pipe;
    const auto x = filled(pipe, 128);
    faults_next();
    Cast(x[broken ? 0 : 64], x.ReinterpretCast<half>(), RoundMode::CAST_NONE, 64);
  });
  expect_fault({"Brcb", "forbidden overlap"}, [&](bool broken) {
    TPipe pipe;
    const auto x = filled(pipe, 128);
    faults_next();
    Brcb(x[broken ? 0 : 64], x, 1, {});
  });
}

TEST_F(Simulator, RefusesATypeThatA2Lacks) {
  expect_fault({"Add", "Atlas A2 has no Add for bfloat16_t"}, [&](bool broken) {
    TPipe pipe;
    const auto add = [&](const auto& x) {
      faults_next();
      Add(x, x, x, 16);
    };
    broken ? add(reserve<bfloat16_t>(pipe, 16)) : add(reserve<half>(pipe, 16));
  });
  expect_fault({"Div", "Atlas A2 has no Div for int32_t"}, [&](bool broken) {
    TPipe pipe;
    const auto divide = [&](const auto& x) {
      faults_next();
      Div(x, x, x, 8);
    };
    broken ? divide(filled<int32_t>(pipe, 8)) : divide(filled(pipe, 8));
  });
}

TEST_F(Simulator, RefusesACastThatA2Lacks) {
  expect_fault({"Cast", "float to bfloat16_t with CAST_NONE"}, [&](bool broken) {
    TPipe pipe;
    const RoundMode mode = broken ? RoundMode::CAST_NONE : RoundMode::CAST_RINT;
    faults_next();
    Cast(reserve<bfloat16_t>(pipe, 16), filled(pipe, 16), mode, 16);
  });
  expect_fault({"Cast", "unsupported cast: Atlas A2 cannot convert int8_t to float"},
               [&](bool broken) {
                 TPipe pipe;
                 const auto widen = [&](const auto& wide) {
                   faults_next();
                   Cast(wide, filled<int8_t>(pipe, 32), RoundMode::CAST_NONE, 32);
                 };
                 broken ? widen(reserve(pipe, 32)) : widen(reserve<half>(pipe, 32));
               });
}

TEST_F(Simulator, StopsAtAFailedAssertion) {
  expect_fault({"ASSERT", "block_idx < limit is false", 3, 2}, [&](bool broken) {
    const int64_t limit = block_num - (broken ? 1 : 0);
    faults_next();
    ASSERT(block_idx < limit);
  });
}

TEST_F(Simulator, RefusesALaunchOfNoBlocksAndACallOutsideOne) {
  EXPECT_THROW(run(0, [] {}), sim::Fault);
  EXPECT_THROW(GetBlockIdx(), sim::Fault);
  EXPECT_THROW(sim::find_soc("Ascend310P3"), std::invalid_argument);
}

}  // namespace
}  // namespace wavetile::test
