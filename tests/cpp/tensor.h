// Tensors for the tests, with conversions that share nothing with the kernels'.
#pragma once

#include <gtest/gtest.h>
#include <wavetile/wavetile.h>

#include <functional>
#include <memory>
#include <vector>

#include "core/arithmetic.h"

namespace wavetile::test {

enum class Layout : std::uint8_t { row_major, column_major, reversed_with_gaps };

inline constexpr std::array all_layouts{Layout::row_major, Layout::column_major,
                                        Layout::reversed_with_gaps};
inline constexpr std::array float_types{DType::float32, DType::float16, DType::bfloat16};

/// Owns zeroed elements that end where an unreadable page begins, so that even a masked or
/// streaming access past the end, which AddressSanitizer does not see, crashes.
class Tensor {
 public:
  Tensor(DType dtype, const Dims& shape, Layout layout = Layout::row_major);

  /// Uniform in [low, high), seeded by the shape.
  static Tensor random(DType dtype, const Dims& shape, double low, double high,
                       Layout layout = Layout::row_major);
  static Tensor of(DType dtype, const Dims& shape, const std::vector<double>& values);

  const TensorView& view() const { return view_; }
  Index size() const { return view_.element_count(); }

  /// Indices are in row-major order, whatever the layout.
  double operator[](Index index) const;
  void set(Index index, double value) const;
  std::vector<double> values() const;

 private:
  std::byte* address(Index index) const;

  std::shared_ptr<std::byte> pages_;
  TensorView view_;
};

/// The spacing of a float type at `value`.
double ulp(double value, DType dtype);

/// The message of the ArgumentError that `call` throws, or "nothing".
std::string refusal_of(const std::function<void()>& call);

/// Runs once for each back end that is built in.
class Contract : public testing::TestWithParam<Backend> {
 protected:
  void SetUp() override {
    if (GetParam() == Backend::cuda && gpus().empty()) GTEST_SKIP() << "there is no GPU";
    if (GetParam() == Backend::ascend) GTEST_SKIP() << "these tensors are on the host";
  }

  static Context context() { return {.backend = GetParam()}; }
};

}  // namespace wavetile::test
