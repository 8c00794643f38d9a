// InferShape and InferDataType, which in a graph can meet unknown sizes and ranks.
#include <gtest/gtest.h>

#include "package/operator.h"

namespace wavetile::test {
namespace {

constexpr int64_t any = ge::UNKNOWN_DIM;
const Shape any_rank{ge::UNKNOWN_DIM_NUM};

std::optional<Shape> shape_of(Operator op, size_t output = 0) {
  return op.infer() ? std::optional(op.operands.outputs[output]->shape) : std::nullopt;
}

ge::DataType type_of(Operator op, size_t output = 0) {
  return op.infer() ? op.operands.outputs[output]->type : ge::DT_UNDEFINED;
}

TEST(Definition, EveryOperatorIsForA2AndA3) {
  for (const char* name :
       {"AsinGrad", "InplaceSigmoid", "InplaceSigmoidNearest", "MatmulActivation", "MatmulBias",
        "OptimizedTransducer", "OptimizedTransducerV2"}) {
    EXPECT_EQ(sim::find_operator(name).ai_core.families,
              (std::vector<std::string>{"ascend910b", "ascend910_93"}));
  }
  EXPECT_TRUE(sim::find_operator("InplaceSigmoid").attributes.empty());
}

TEST(Inference, AsinGradMergesWhatItsInputsKnow) {
  const auto of = [](const Shape& y, const Shape& dy) {
    return Operator("AsinGrad", {halves(y), halves(dy)});
  };
  EXPECT_EQ(shape_of(of({}, {})), Shape{});
  EXPECT_EQ(shape_of(of({any, 3, any}, {2, any, any})), (Shape{2, 3, any}));
  EXPECT_EQ(shape_of(of(any_rank, {2, any})), (Shape{2, any}));
  EXPECT_EQ(shape_of(of({2, any}, any_rank)), (Shape{2, any}));
  EXPECT_EQ(shape_of(of(any_rank, any_rank)), any_rank);
  EXPECT_EQ(shape_of(of({2, 3}, {2, 1})), std::nullopt);
  EXPECT_EQ(shape_of(of({2, 3}, {any})), std::nullopt);
  EXPECT_EQ(type_of(of({2}, {2})), ge::DT_FLOAT16);
}

TEST(Inference, SigmoidKeepsItsInput) {
  for (const Shape& shape : {Shape{}, Shape{4, any}, any_rank}) {
    const Operator op("InplaceSigmoid", {TensorInfo{shape, ge::DT_UINT8}});
    EXPECT_EQ(shape_of(op), shape);
    EXPECT_EQ(type_of(op), ge::DT_UINT8);
  }
}

TEST(Inference, Matmul) {
  const auto of = [](const Shape& a, const Shape& b, std::optional<TensorInfo> bias = {}) {
    return Operator("MatmulActivation", {halves(a), halves(b), bias});
  };
  EXPECT_EQ(shape_of(of({7, 2, 3}, {3, 5})), (Shape{7, 2, 5}));
  EXPECT_EQ(shape_of(of({3, 2}, {5, 3}).with("transpose_a", true).with("transpose_b", true)),
            (Shape{2, 5}));
  EXPECT_EQ(shape_of(of({any, any}, {3, any}, floats({5}))), (Shape{any, 5}));
  EXPECT_EQ(shape_of(of({2, 3}, any_rank)), (Shape{2, any}));
  EXPECT_EQ(shape_of(of(any_rank, {3, 5})), any_rank);
  EXPECT_EQ(shape_of(of(any_rank, {3, 5}).with("transpose_a", true)), (Shape{any, 5}));
  EXPECT_EQ(shape_of(of({2, 4}, {3, 5})), std::nullopt);
  EXPECT_EQ(shape_of(of({3}, {3, 5})), std::nullopt);
  EXPECT_EQ(shape_of(of({2, 3}, {3, 5}, floats({4}))), std::nullopt);
  EXPECT_EQ(type_of(of({2, 3}, {3, 5})), ge::DT_FLOAT);

  Operator on_cubes("MatmulBias", {halves({any, 3}), halves({5, 3}), std::nullopt});
  EXPECT_EQ(shape_of(on_cubes.with("transpose_b", true)), (Shape{any, 5}));
  EXPECT_EQ(type_of(on_cubes), ge::DT_FLOAT16);
}

TEST(Inference, Transducer) {
  const auto of = [](const Shape& logits, const Shape& targets, const Shape& lengths) {
    return Operator("OptimizedTransducer", {halves(logits), integers(targets), integers(lengths),
                                            integers({any}), std::nullopt});
  };
  EXPECT_EQ(shape_of(of({4, any, any, 9}, any_rank, any_rank)), Shape{4});
  EXPECT_EQ(shape_of(of({4, any, any, 9}, any_rank, any_rank), 1), (Shape{4, any, any, 9}));
  EXPECT_EQ(shape_of(of({70, 9}, {any, 3}, {4})), Shape{4});
  EXPECT_EQ(shape_of(of(any_rank, any_rank, any_rank)), Shape{any});
  EXPECT_EQ(shape_of(of(any_rank, any_rank, any_rank), 1), any_rank);
  EXPECT_EQ(shape_of(of({4, 5, 9}, {4, 3}, {4})), std::nullopt);
  EXPECT_EQ(shape_of(of({4, 5, 4, 9}, {4, 3}, {5})), std::nullopt);
  EXPECT_EQ(type_of(of({70, 9}, {4, 3}, {4})), ge::DT_FLOAT);
  EXPECT_EQ(type_of(of({70, 9}, {4, 3}, {4}), 1), ge::DT_FLOAT16);

  Operator loss_only = of({70, 9}, {4, 3}, {4});
  loss_only.operands.outputs[1].reset();
  EXPECT_EQ(shape_of(loss_only), Shape{4});
}

}  // namespace
}  // namespace wavetile::test
