// Capacity, bounds, alignment, and memory that nothing has written.
#include "rig.h"

namespace wavetile::test {
namespace {

TEST_F(Simulator, RefusesMoreBuffersThanUbHolds) {
  expect_fault({"InitBuffer", "UB overflow: the buffers need 196384 bytes"}, [&](bool broken) {
    TPipe pipe;
    TQue<TPosition::VECIN, 1> queue;
    TBuf<> scratch;
    pipe.InitBuffer(queue, 2, 65536);
    faults_next();
    pipe.InitBuffer(scratch, broken ? 65281 : 65280);
  });
}

TEST_F(Simulator, RefusesATensorPlacedPastUb) {
  expect_fault({"LocalTensor", "UB overflow"}, [&](bool broken) {
    faults_next();
    const LocalTensor<float> last(TPosition::VECCALC, 192 * 1024 - 32, broken ? 9 : 8);
  });
}

TEST_F(Simulator, KeepsTheEndOfUbForSelect) {
  expect_fault({"Select", "UB overflow"}, [&](bool broken) {
    TPipe pipe;
    const auto x = filled(pipe, 64);
    const auto bits = filled<uint8_t>(pipe, 32);
    reserve<uint8_t>(pipe, 184 * 1024 - 288 + (broken ? 1 : 0));
    faults_next();
    Select(x, bits, x, 0.0F, SELMODE::VSEL_TENSOR_SCALAR_MODE, 64);
  });
}

TEST_F(Simulator, RefusesAnAccessPastALocalTensor) {
  expect_fault({"Adds", "out of bounds: it needs 260 bytes"}, [&](bool broken) {
    TPipe pipe;
    const auto x = filled(pipe, 64);
    filled(pipe, 64);
    faults_next();
    Adds(x, x, 1.0F, broken ? 65 : 64);
  });
  expect_fault({"LocalTensor::GetValue", "out of bounds"}, [&](bool broken) {
    TPipe pipe;
    const auto x = filled(pipe, 8);
    faults_next();
    x.GetValue(broken ? 8 : 7);
  });
}

TEST_F(Simulator, RefusesAnAccessPastAGlobalTensor) {
  expect_fault({"DataCopy", "of a GlobalTensor that has 252"}, [&](bool broken) {
    TPipe pipe;
    GlobalTensor<float> part;
    part.SetGlobalBuffer(reinterpret_cast<float*>(input.address()), broken ? 63 : 64);
    faults_next();
    DataCopy(reserve(pipe, 64), part, 64);
  });
}

TEST_F(Simulator, RefusesAnAccessPastAnAllocation) {
  expect_fault({"DataCopy", "it reaches byte 4100 of the allocation, which has 4096", 4, 3},
               [&](bool broken) {
                 TPipe pipe;
                 const auto start = static_cast<uint64_t>(GetBlockIdx()) * 256 + (broken ? 1 : 0);
                 faults_next();
                 DataCopy(out[start], filled(pipe, 256), 256);
               });
}

TEST_F(Simulator, RefusesAMisalignedOperand) {
  expect_fault({"Exp", "misaligned: a UB operand starts 16 bytes past"}, [&](bool broken) {
    TPipe pipe;
    const auto x = filled(pipe, 64);
    faults_next();
    Exp(reserve(pipe, 8), x[broken ? 4 : 8], 8);
  });
  expect_fault({"DataCopy", "misaligned: a GM operand"}, [&](bool broken) {
    TPipe pipe;
    GlobalTensor<float> shifted;
    shifted.SetGlobalBuffer(reinterpret_cast<float*>(input.address() + (broken ? 2 : 4)));
    faults_next();
    DataCopy(reserve(pipe, 8), shifted, 8);
  });
  expect_fault({"Gather", "misaligned: the offset 6"}, [&](bool broken) {
    TPipe pipe;
    const auto offsets = filled<uint32_t>(pipe, 8, broken ? 6 : 4);
    faults_next();
    Gather(reserve(pipe, 8), filled(pipe, 8), offsets, 0, 8);
  });
}

TEST_F(Simulator, FollowsUnwrittenValuesToTheResult) {
  expect_fault({"DataCopy", "depends on memory that was never written"}, [&](bool broken) {
    TPipe pipe;
    const auto x = reserve(pipe, 64);
    const auto halves = reserve<half>(pipe, 64);
    Duplicate(x, 1.0F, broken ? 31 : 32);
    Exp(x, x, 64);  // Computing on padding is no mistake.
    Cast(halves, x, RoundMode::CAST_RINT, 64);
    synchronise<HardEvent::V_MTE3>();
    faults_next();
    DataCopy(output.tensor<half>(), halves, 32);
  });
}

TEST_F(Simulator, FollowsUnwrittenValuesFromGmThroughASum) {
  expect_fault({"LocalTensor::GetValue", "never written"}, [&](bool broken) {
    TPipe pipe;
    const auto x = reserve(pipe, 64);
    const auto sum = reserve(pipe, 8);
    DataCopy(x, broken ? unwritten.tensor() : in, 64);
    synchronise<HardEvent::MTE2_V>();
    ReduceSum(sum, x, reserve(pipe, 8), 64);
    faults_next();
    EXPECT_EQ(sum.GetValue(0), 2016);
  });
}

TEST_F(Simulator, LetsPaddingIntoTheUserWorkspace) {
  expect_fault({"DataCopy", "if that is only padding"}, [&](bool broken) {
    TPipe pipe;
    if (!broken) GetUserWorkspace(output.address());
    faults_next();
    DataCopy(out, reserve(pipe, 8), 8);
  });
}

TEST_F(Simulator, ForgetsWhatAFreedBufferHeld) {
  expect_fault({"LocalTensor::GetValue", "never written"}, [&](bool broken) {
    TPipe pipe;
    TQue<TPosition::VECIN, 1> queue;
    pipe.InitBuffer(queue, 1, 32);
    auto x = queue.AllocTensor<float>();
    x.SetValue(0, 1);
    queue.FreeTensor(x);
    x = queue.AllocTensor<float>();
    if (!broken) x.SetValue(0, 1);
    faults_next();
    x.GetValue(0);
    queue.FreeTensor(x);
  });
}

TEST_F(Simulator, RefusesToCopyBackWhatNoKernelWrote) {
  float value = 0;
  EXPECT_EQ(aclrtMemcpy(&value, 4, unwritten.address(), 4, ACL_MEMCPY_DEVICE_TO_HOST),
            ACL_ERROR_INVALID_PARAM);
  EXPECT_NE(std::string_view(aclGetRecentErrMsg()).find("never written"), std::string_view::npos);
}

TEST_F(Simulator, StopsAHostThatReadsDeviceMemory) {
  const auto read_on_the_host = [&] {
    aclInit(nullptr);
    return *static_cast<const volatile uint8_t*>(input.address());
  };
  EXPECT_DEATH(read_on_the_host(), "device memory was dereferenced directly");
}

}  // namespace
}  // namespace wavetile::test
