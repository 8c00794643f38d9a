#include "core/overlap.h"

#include <algorithm>
#include <random>
#include <set>

#include "tensor.h"

namespace wavetile::test {
namespace {

class Overlap : public testing::Test {
 protected:
  Index between(Index low, Index high) {
    return std::uniform_int_distribution<Index>(low, high)(engine_);
  }

  ConstTensorView random_view() {
    const DType dtype = std::array{DType::int8, DType::float16, DType::float32}.at(between(0, 2));
    Dims shape;
    Dims strides;
    for (Index axes = between(0, 3); axes > 0; --axes) {
      shape.push_back(between(0, 20) == 0 ? 0 : between(1, 4));
      strides.push_back(between(-12, 12));
    }
    return {&memory_.at(memory_.size() / 2 + between(-15, 15) * size_of(dtype)), dtype, shape,
            strides};
  }

  static std::multiset<const std::byte*> bytes_of(const ConstTensorView& view) {
    std::multiset<const std::byte*> bytes;
    for (Index index = 0; index < view.element_count(); ++index) {
      Index offset = 0;
      for (Index axis = 0, rest = index; axis < view.rank(); ++axis) {
        offset += rest % view.shape().begin()[axis] * view.strides().begin()[axis];
        rest /= view.shape().begin()[axis];
      }
      for (Index byte = 0; byte < size_of(view.dtype()); ++byte) {
        bytes.insert(offset_by(view.data(), offset * size_of(view.dtype()) + byte));
      }
    }
    return bytes;
  }

 private:
  std::mt19937 engine_{0};
  alignas(float) std::array<std::byte, 2048> memory_{};
};

TEST_F(Overlap, AgreesWithListingEveryByte) {
  int shared = 0;
  for (int trial = 0; trial < 20000; ++trial) {
    const ConstTensorView first = random_view();
    const ConstTensorView second = random_view();
    const auto first_bytes = bytes_of(first);
    const bool expected = std::ranges::any_of(
        bytes_of(second), [&](const std::byte* byte) { return first_bytes.contains(byte); });
    ASSERT_EQ(overlaps(first, second), expected) << trial;
    ASSERT_EQ(overlaps_itself(first), std::ranges::adjacent_find(first_bytes) != first_bytes.end());
    shared += expected ? 1 : 0;
  }
  EXPECT_GT(shared, 2000);
  EXPECT_LT(shared, 18000);
}

TEST_F(Overlap, DecidesHugeInterleavedViews) {
  const std::array<float, 4> start{};
  const Dims shape{1 << 20, 1 << 20};
  const Dims strides{(1 << 21) + 2, 2};
  const ConstTensorView even(start.data(), DType::float32, shape, strides);
  EXPECT_FALSE(overlaps(even, {&start[1], DType::float32, shape, strides}));
  EXPECT_TRUE(overlaps(even, {&start[2], DType::float32, shape, strides}));
}

}  // namespace
}  // namespace wavetile::test
