// The order between one core's pipes. Each broken kernel here gives the right numbers when it is
// run in program order, so only happens-before order can catch it.
#include "rig.h"

namespace wavetile::test {
namespace {

using InQueue = TQue<TPosition::VECIN, 1>;

TEST_F(Simulator, FindsComputingBeforeTheCopyInEnds) {
  expect_fault({"Abs", "a queue or the event MTE2_V"}, [&](bool broken) {
    TPipe pipe;
    const auto x = reserve(pipe, 64);
    DataCopy(x, in, 64);
    if (!broken) synchronise<HardEvent::MTE2_V>();
    faults_next();
    Abs(x, x, 64);
  });
}

TEST_F(Simulator, FindsCopyingOutBeforeTheComputationEnds) {
  expect_fault({"DataCopy", "the event V_MTE3"}, [&](bool broken) {
    TPipe pipe;
    const auto x = reserve(pipe, 64);
    if (broken) SetFlag<HardEvent::V_MTE3>(EVENT_ID0);
    Duplicate(x, 1.0F, 64);
    if (!broken) SetFlag<HardEvent::V_MTE3>(EVENT_ID0);
    WaitFlag<HardEvent::V_MTE3>(EVENT_ID0);
    faults_next();
    DataCopy(out, x, 64);
  });
}

TEST_F(Simulator, FindsABufferRefilledWhileItIsRead) {
  expect_fault({"DataCopy", "the event V_MTE2"}, [&](bool broken) {
    TPipe pipe;
    const auto x = reserve(pipe, 64);
    const auto y = reserve(pipe, 64);
    for (int tile = 0; tile < 2; ++tile) {
      faults_next();
      DataCopy(x, in, 64);
      synchronise<HardEvent::MTE2_V>();
      Abs(y, x, 64);
      if (!broken) synchronise<HardEvent::V_MTE2>();
    }
  });
}

TEST_F(Simulator, FindsACopyThatCanOvertakeAnother) {
  expect_fault({"DataCopy", "put PipeBarrier<PIPE_MTE3> between them"}, [&](bool broken) {
    TPipe pipe;
    const auto x = filled(pipe, 64);
    DataCopy(out, x, 64);
    if (!broken) PipeBarrier<PIPE_MTE3>();
    faults_next();
    DataCopy(out[56], x, 64);
  });
}

TEST_F(Simulator, FindsGmReadBackTooEarly) {
  expect_fault(
      {"DataCopy", "the same GM, from byte 0; order them with a queue or the event MTE3_MTE2"},
      [&](bool broken) {
        TPipe pipe;
        DataCopy(out, filled(pipe, 64), 64);
        if (!broken) synchronise<HardEvent::MTE3_MTE2>();
        faults_next();
        DataCopy(reserve(pipe, 64), out, 64);
      });
}

TEST_F(Simulator, CarriesOrderThroughAThirdPipe) {
  expect_fault({"DataCopy", "the event MTE2_MTE3"}, [&](bool broken) {
    TPipe pipe;
    const auto x = reserve(pipe, 64);
    DataCopy(x, in, 64);
    if (!broken) synchronise<HardEvent::MTE2_V>();
    synchronise<HardEvent::V_MTE3>();
    faults_next();
    DataCopy(out, x, 64);
  });
}

TEST_F(Simulator, FindsAnInputQueueUsedForOutput) {
  expect_fault({"DataCopy", "missing synchronisation"}, [&](bool broken) {
    TPipe pipe;
    const auto through = [&](auto queue) {
      pipe.InitBuffer(queue, 1, 256);
      auto x = queue.template AllocTensor<float>();
      Duplicate(x, 1.0F, 64);
      queue.EnQue(x);
      x = queue.template DeQue<float>();
      faults_next();
      DataCopy(out, x, 64);
      queue.FreeTensor(x);
    };
    broken ? through(InQueue()) : through(TQue<TPosition::VECOUT, 1>());
  });
}

TEST_F(Simulator, RefusesATensorThatWasHandedOn) {
  expect_fault({"Duplicate", "queue misuse: the tensor's buffer was handed on by FreeTensor"},
               [&](bool broken) {
                 TPipe pipe;
                 InQueue queue;
                 pipe.InitBuffer(queue, 1, 256);
                 auto x = queue.AllocTensor<float>();
                 if (broken) queue.FreeTensor(x);
                 faults_next();
                 Duplicate(x, 1.0F, 64);
                 queue.FreeTensor(x);
               });
  expect_fault({"Duplicate", "handed on by TPipe::Reset"}, [&](bool broken) {
    TPipe pipe;
    const auto x = reserve(pipe, 64);
    if (broken) pipe.Reset();
    faults_next();
    Duplicate(x, 1.0F, 64);
  });
}

TEST_F(Simulator, RefusesAMisusedQueue) {
  expect_fault({"AllocTensor", "InitBuffer was not called"}, [&](bool broken) {
    TPipe pipe;
    InQueue queue;
    if (!broken) pipe.InitBuffer(queue, 1, 32);
    faults_next();
    auto x = queue.AllocTensor<float>();
    queue.FreeTensor(x);
  });
  expect_fault({"FreeTensor", "does not come from this queue"}, [&](bool broken) {
    TPipe pipe;
    InQueue queues[2];
    for (InQueue& queue : queues) pipe.InitBuffer(queue, 1, 32);
    auto x = queues[0].AllocTensor<float>();
    faults_next();
    queues[broken ? 1 : 0].FreeTensor(x);
  });
  expect_fault({"AllocTensor", "this tensor is never freed"}, [&](bool broken) {
    TPipe pipe;
    InQueue queue;
    pipe.InitBuffer(queue, 1, 32);
    faults_next();
    auto x = queue.AllocTensor<float>();
    if (!broken) queue.FreeTensor(x);
  });
  expect_fault({"InitBuffer", "from 1 to 8 buffers"}, [&](bool broken) {
    TPipe pipe;
    InQueue queues[2];
    pipe.InitBuffer(queues[0], 4, 32);
    faults_next();
    pipe.InitBuffer(queues[1], broken ? 5 : 4, 32);
  });
}

TEST_F(Simulator, RefusesMoreTensorsThanAQueuesDepth) {
  expect_fault({"EnQue", "already holds its depth of 1"}, [&](bool broken) {
    TPipe pipe;
    const auto enqueue_two = [&](auto queue) {
      pipe.InitBuffer(queue, 2, 32);
      queue.EnQue(queue.template AllocTensor<float>());
      faults_next();
      queue.EnQue(queue.template AllocTensor<float>());
      for (int i = 0; i < 2; ++i) {
        auto x = queue.template DeQue<float>();
        queue.FreeTensor(x);
      }
    };
    broken ? enqueue_two(InQueue()) : enqueue_two(TQue<TPosition::VECIN, 2>());
  });
}

TEST_F(Simulator, FindsAQueueThatWaitsForEver) {
  expect_fault({"AllocTensor", "deadlock: all 1 buffers"}, [&](bool broken) {
    TPipe pipe;
    InQueue queue;
    pipe.InitBuffer(queue, broken ? 1 : 2, 32);
    auto first = queue.AllocTensor<float>();
    faults_next();
    auto second = queue.AllocTensor<float>();
    queue.FreeTensor(first);
    queue.FreeTensor(second);
  });
  expect_fault({"DeQue", "deadlock: the queue is empty"}, [&](bool broken) {
    TPipe pipe;
    InQueue queue;
    pipe.InitBuffer(queue, 1, 32);
    auto x = queue.AllocTensor<float>();
    if (!broken) queue.EnQue(x);
    faults_next();
    x = queue.DeQue<float>();
    queue.FreeTensor(x);
  });
}

TEST_F(Simulator, RefusesAMisusedFlag) {
  expect_fault({"WaitFlag", "deadlock: nothing has set the event V_MTE3"}, [&](bool broken) {
    SetFlag<HardEvent::V_MTE3>(EVENT_ID0);
    faults_next();
    WaitFlag<HardEvent::V_MTE3>(broken ? EVENT_ID1 : EVENT_ID0);
  });
  expect_fault({"SetFlag", "the flag is still set"}, [&](bool broken) {
    SetFlag<HardEvent::V_MTE3>(EVENT_ID0);
    if (!broken) WaitFlag<HardEvent::V_MTE3>(EVENT_ID0);
    faults_next();
    SetFlag<HardEvent::V_MTE3>(EVENT_ID0);
    WaitFlag<HardEvent::V_MTE3>(EVENT_ID0);
  });
  expect_fault({"SetFlag", "never waited for"}, [&](bool broken) {
    faults_next();
    SetFlag<HardEvent::V_MTE3>(EVENT_ID0);
    if (!broken) WaitFlag<HardEvent::V_MTE3>(EVENT_ID0);
  });
  expect_fault({"SetFlag", "out of range: the event id is 8"}, [&](bool broken) {
    faults_next();
    SetFlag<HardEvent::V_MTE3>(broken ? 8 : 7);
    WaitFlag<HardEvent::V_MTE3>(7);
  });
}

TEST_F(Simulator, RefusesASecondPipeAndAScalarBarrier) {
  expect_fault({"TPipe", "only one TPipe"}, [&](bool broken) {
    const TPipe pipe;
    if (!broken) return;
    faults_next();
    const TPipe second;
  });
  expect_fault({"PipeBarrier", "the scalar pipe has no barrier"}, [&](bool broken) {
    faults_next();
    broken ? PipeBarrier<PIPE_S>() : PipeBarrier<PIPE_V>();
  });
}

}  // namespace
}  // namespace wavetile::test
