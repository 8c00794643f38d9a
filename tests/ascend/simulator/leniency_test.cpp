// What the device gets right though the manual forbids it, and what a fault says.
#include "lib/matmul_intf.h"
#include "rig.h"

namespace wavetile::test {
namespace {

/// A kernel that breaks one rule of sim/src/machine/pedantic.h, and words of the message for that.
struct BrokenRule {
  const char* rule;
  const char* message;
  std::function<void(TPipe&)> kernel;
};

class PedanticRules : public Simulator {
 protected:
  void expect_refused_only_if_pedantic(const std::vector<BrokenRule>& cases) const {
    for (const BrokenRule& broken : cases) {
      SCOPED_TRACE(broken.rule);
      const auto fault_if = [&](bool is_pedantic) {
        sim::settings().is_pedantic = is_pedantic;
        return fault_of(2, [&] {
          TPipe pipe;
          broken.kernel(pipe);
        });
      };
      EXPECT_PRED2(mentions, fault_if(true), broken.message);
      EXPECT_EQ(fault_if(false), "");
    }
  }
};

using InQueue = TQue<TPosition::VECIN, 1>;

InQueue queue_of(TPipe& pipe, uint8_t buffers) {
  InQueue queue;
  pipe.InitBuffer(queue, buffers, 32);
  return queue;
}

TEST_F(PedanticRules, OfGm) {
  sim::settings().is_pedantic = false;  // So that this one is padded.
  const DeviceFloats three(3);
  expect_refused_only_if_pedantic(
      {{"allocation_size", "it reaches byte 32 of the allocation, which has 12",
        [&](TPipe& pipe) { DataCopy(reserve(pipe, 8), three.tensor(), 8); }},
       {"global_tensor_length", "of a GlobalTensor that has 16",
        [&](TPipe& pipe) {
          GlobalTensor<float> understated;
          understated.SetGlobalBuffer(in.GetPhyAddr(), 4);
          DataCopy(reserve(pipe, 8), understated, 8);
        }},
       {"one_writer", "writes the same bytes",
        [&](TPipe& pipe) { DataCopy(out, filled(pipe, 8), 8); }},
       {"written_padding", "never written",
        [&](TPipe& pipe) {
          const auto result = reserve(pipe, 8);
          result.SetValue(0, 1);
          if (GetBlockIdx() == 0) DataCopy(unwritten.tensor(), result, 8);
        }},
       {"flush_address", "it reaches byte 4100", [&](TPipe& /*pipe*/) {
          DataCacheCleanAndInvalid<float, CacheLine::SINGLE_CACHE_LINE>(in[gm_floats]);
        }}});
}

TEST_F(PedanticRules, OfUb) {
  expect_refused_only_if_pedantic(
      {{"local_tensor_length", "of a LocalTensor that has 32",
        [](TPipe& pipe) {
          auto x = reserve(pipe, 16);
          x.SetSize(8);
          Duplicate(x, 1, 16);
        }},
       {"local_tensor_length", "the TBuf is too small",
        [](TPipe& pipe) {
          TBuf<> buffer;
          pipe.InitBuffer(buffer, 32);
          buffer.Get<float>(16);
        }},
       {"fresh_buffers", "the buffer from AllocTensor",
        [](TPipe& pipe) {
          InQueue queue = queue_of(pipe, 1);
          auto x = queue.AllocTensor<float>();
          x.SetValue(0, 1);
          queue.FreeTensor(x);
          x = queue.AllocTensor<float>();
          EXPECT_EQ(x.GetValue(0), 1);
          queue.FreeTensor(x);
        }},
       {"system_bytes", "UB overflow", [](TPipe& pipe) { reserve<uint8_t>(pipe, 192 * 1024); }},
       {"room_for_select", "with Select they must fit", [](TPipe& pipe) {
          const auto x = filled(pipe, 64);
          const auto bits = filled<uint8_t>(pipe, 32);
          reserve<uint8_t>(pipe, 184 * 1024);
          Select(x, bits, x, 0.0F, SELMODE::VSEL_TENSOR_SCALAR_MODE, 64);
        }}});
}

TEST_F(PedanticRules, OfQueues) {
  expect_refused_only_if_pedantic(
      {{"tensor_ownership", "was handed on by FreeTensor",
        [](TPipe& pipe) {
          InQueue queue = queue_of(pipe, 1);
          auto x = queue.AllocTensor<float>();
          queue.FreeTensor(x);
          x.SetValue(0, 1);
        }},
       {"tensors_are_freed", "never freed",
        [](TPipe& pipe) { queue_of(pipe, 1).AllocTensor<float>(); }},
       {"own_queue", "does not come from this queue",
        [](TPipe& pipe) {
          auto x = queue_of(pipe, 1).AllocTensor<float>();
          queue_of(pipe, 1).FreeTensor(x);
        }},
       {"queue_depth", "already holds its depth",
        [](TPipe& pipe) {
          InQueue queue = queue_of(pipe, 2);
          for (int i = 0; i < 2; ++i) queue.EnQue(queue.AllocTensor<float>());
        }},
       {"buffers_per_position", "would have 9", [](TPipe& pipe) { queue_of(pipe, 9); }},
       {"no_empty_buffer", "must not be empty", [](TPipe& pipe) { reserve(pipe, 0); }},
       {"one_tpipe", "only one TPipe", [](TPipe& /*pipe*/) { const TPipe second; }},
       {"own_order_across_reset", "missing synchronisation", [&](TPipe& pipe) {
          InQueue queue = queue_of(pipe, 1);
          auto x = queue.AllocTensor<float>();
          Duplicate(x, 1, 8);
          queue.FreeTensor(x);
          pipe.Reset();
          DataCopy(reserve(pipe, 8), in, 8);
        }}});
}

TEST_F(PedanticRules, OfInstructions) {
  expect_refused_only_if_pedantic(
      {{"mask_lanes", "from 1 to 64 lanes",
        [](TPipe& pipe) { Duplicate(reserve(pipe, 64), 1, 128, 1, 1, 8); }},
       {"mask_lanes", "from 1 to 64 lanes",
        [](TPipe& pipe) {
          const uint64_t lanes_0_and_64[] = {1, 1};
          Duplicate(reserve(pipe, 64), 1, lanes_0_and_64, 1, 1, 8);
        }},
       {"compare_count", "a multiple of 64",
        [](TPipe& pipe) {
          CompareScalar(reserve<uint8_t>(pipe, 32), filled(pipe, 64), 0, CMPMODE::LT, 65);
        }},
       {"whole_elements", "not a whole number of float",
        [&](TPipe& pipe) {
          DataCopyPad(reserve(pipe, 8), in, {1, 6, 0, 0}, {});
        }},
       {"reduce_sum_scratch", "it needs 64 bytes",
        [](TPipe& pipe) { ReduceSum(reserve(pipe, 8), filled(pipe, 512), reserve(pipe, 8), 512); }},
       {"routine_not_in_place", "must all be apart",
        [](TPipe& pipe) {
          const auto x = filled(pipe, 8);
          Log(x, x, 8);
        }},
       {"no_scalar_barrier", "has no barrier", [](TPipe& /*pipe*/) { PipeBarrier<PIPE_S>(); }}});
}

TEST_F(PedanticRules, WithoutAutoSync) {
  sim::settings().auto_sync = false;
  const auto with_two = [](const std::function<void(LocalTensor<float>, LocalTensor<float>)>& use) {
    return [=](TPipe& pipe) {
      const auto x = filled(pipe, 64);
      const auto y = filled(pipe, 64);
      PipeBarrier<PIPE_ALL>();
      use(x, y);
    };
  };
  expect_refused_only_if_pedantic(
      {{"own_order_after_reads", "which reads the same UB", with_two([](auto x, auto y) {
          Abs(y, x, 64);
          Duplicate(x, 0, 64);
        })},
       {"own_order_after_reads", "the event S_V",
        with_two([](auto x, auto /*y*/) { Duplicate(x, x.GetValue(0), 64); })},
       {"own_order_around_library_calls", "PipeBarrier<PIPE_V>", with_two([](auto x, auto y) {
          Tanh(y, x, 64);
          Abs(y, y, 64);
        })},
       {"own_order_around_library_calls", "the event V_S", with_two([](auto x, auto y) {
          ReduceSum(y, x, y[8], 64);
          y.GetValue(0);
        })}});
}

TEST_F(PedanticRules, OfMatmul) {
  using Halves = MatmulType<TPosition::GM, CubeFormat::ND, half>;
  using Product = Matmul<Halves, Halves, Halves>;
  static constexpr auto tiling = GetMatmulApiTiling<Halves, Halves, Halves, Halves>(
      GetMMConfig<MatmulConfigMode::CONFIG_NORM>(MatmulShapeParams{16, 16, 16, 16, 16, 16}));
  const auto with_product = [](const std::function<void(Product&)>& call) {
    return [=](TPipe& /*pipe*/) {
      Product product;
      product.Init(&tiling);
      call(product);
    };
  };
  expect_refused_only_if_pedantic(
      {{"tail_within_share", "a tail is 17",
        with_product([](Product& product) { product.SetTail(17); })},
       {"declared_transpose", "B's MatmulType does not allow",
        with_product([&](Product& product) { product.SetTensorB(input.tensor<half>(), true); })}});
}

TEST_F(PedanticRules, OfTheHost) {
  EXPECT_EQ(aclFinalize(), ACL_ERROR_INVALID_PARAM);
  sim::settings().is_pedantic = false;
  EXPECT_EQ(aclFinalize(), ACL_SUCCESS);
}

TEST_F(Simulator, FindsWhatAKernelWroteThroughAPlainPointerUnlessPedantic) {
  sim::settings().is_pedantic = false;
  const DeviceFloats memory(2);
  run(1, [&] {
    memory.tensor().GetPhyAddr()[0] = 7;
    EXPECT_EQ(memory.tensor().GetValue(0), 7);
  });
}

TEST_F(Simulator, PadsAnAllocationAsTheDeviceDoes) {
  sim::settings().is_pedantic = false;
  const DeviceFloats three(Floats{1, 2, 3});
  const auto copy = [&](uint32_t count) {
    return fault_of(1, [&] {
      TPipe pipe;
      const auto x = reserve(pipe, count);
      DataCopy(x, three.tensor(), count);
      synchronise<HardEvent::MTE2_MTE3>();
      DataCopy(three.tensor(), x, count);
    });
  };
  EXPECT_EQ(copy(16), "");
  EXPECT_PRED2(mentions, copy(24), "it reaches byte 96 of the allocation, which has 12");
}

TEST_F(Simulator, DoesNotPadAnAllocationThatWasMadeWhilePedantic) {
  const DeviceFloats three(3);
  sim::settings().is_pedantic = false;
  const std::string fault = fault_of(1, [&] {
    TPipe pipe;
    DataCopy(reserve(pipe, 8), three.tensor(), 8);
  });
  EXPECT_PRED2(mentions, fault, "it reaches byte 32 of the allocation, which has 12");
}

TEST_F(Simulator, KeepsTheOrderThatGetValueHasWaitedFor) {
  expect_fault({"DataCopy", "missing synchronisation"}, [&](bool broken) {
    TPipe pipe;
    const auto x = filled(pipe, 8);
    const auto y = filled(pipe, 8);
    Abs(y, x, 8);
    (broken ? x : y).GetValue(0);
    faults_next();
    DataCopy(x, in, 8);
  });
}

TEST_F(Simulator, SaysWhereAnUnwrittenValueCameFrom) {
  int line = 0;
  const auto message = [&](bool is_from_gm) {
    return fault_of(1, [&] {
      TPipe pipe;
      TBuf<> buffer;
      line = __LINE__;
      pipe.InitBuffer(buffer, 32);
      if (is_from_gm) DataCopy(buffer.Get<float>(), unwritten.tensor(), 8);
      synchronise<HardEvent::MTE2_V>();
      const auto y = filled(pipe, 8);
      Add(y, y, buffer.Get<float>(), 8);
      Exp(y, y, 8);
      synchronise<HardEvent::V_MTE3>();
      DataCopy(out, y, 8);
    });
  };
  const auto at = [&](int later) { return " at " __FILE__ ":" + std::to_string(line + later); };
  const std::string fresh = message(false);
  EXPECT_PRED2(mentions, fresh,
               "the buffer from InitBuffer" + at(1) + ", first read by Add" + at(5));
  EXPECT_PRED2(mentions, message(true), "bytes that DataCopy" + at(2) + " left without a value");
}

}  // namespace
}  // namespace wavetile::test
