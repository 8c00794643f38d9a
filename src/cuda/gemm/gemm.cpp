#include "cuda/gemm/gemm.h"

#include <map>
#include <mutex>

#include "cuda/gemm/cublas.h"
#include "cuda/resize.h"

namespace wavetile::cuda {
namespace {

// Earlier GPUs have no bfloat16 in their tensor cores, and PyTorch refuses such a product there.
constexpr int min_bfloat16_capability = 80;

void check(Cublas::Status status) {
  if (status == Cublas::Status::success) return;
  if (status == Cublas::Status::allocation_failed) throw std::bad_alloc();
  throw std::runtime_error(message("cuBLAS failed: ", cublas().describe(status)));
}

bool is_by_rows(const ConstTensorView& matrix) { return matrix.stride(1) == 1; }

/// BLAS checks the pitch even of a single row. A plan sees to that for the caller's tensors, but a
/// copy that is stored by columns has a pitch of 1 if it has one row.
ConstTensorView with_valid_pitch(const ConstTensorView& matrix) {
  if (matrix.size(0) > 1 || !is_by_rows(matrix)) return matrix;
  return {matrix.data(), matrix.dtype(), matrix.shape()};
}

void multiply_in_cublas(const ConstTensorView& a, const ConstTensorView& b, const TensorView& c,
                        const Call& call) {
  // A handle takes milliseconds to make, so each GPU has one for good. It holds the stream.
  static std::mutex one_at_a_time;
  static std::map<int, Cublas::Handle> handles;
  const std::scoped_lock lock(one_at_a_time);
  Cublas::Handle& handle = handles[call.device()];
  if (handle == nullptr) check(cublas().create(&handle));
  check(cublas().set_stream(handle, call.stream()));

  // cuBLAS stores by columns, and so sees each matrix transposed: c^T = b^T a^T.
  const auto operation = [](const ConstTensorView& matrix) {
    return is_by_rows(matrix) ? Cublas::Operation::none : Cublas::Operation::transpose;
  };
  const auto pitch = [](const ConstTensorView& matrix) {
    return static_cast<int>(matrix.stride(is_by_rows(matrix) ? 0 : 1));
  };
  Cublas::Type type = Cublas::Type::float32;
  if (a.dtype() == DType::float16) type = Cublas::Type::float16;
  if (a.dtype() == DType::bfloat16) type = Cublas::Type::bfloat16;
  const float one = 1;
  const float zero = 0;
  check(cublas().gemm(handle, operation(b), operation(a), static_cast<int>(c.size(1)),
                      static_cast<int>(c.size(0)), static_cast<int>(a.size(1)), &one, b.data(),
                      type, pitch(b), a.data(), type, pitch(a), &zero, c.data(),
                      Cublas::Type::float32, pitch(c), Cublas::Compute::float32,
                      Cublas::Algorithm::chosen_by_cublas));
}

}  // namespace

Gemm::Gemm(Call& call, const Context& context)
    : call_(call),
      products_(context.products),
      has_bfloat16_(compute_capability(call.device()) >= min_bfloat16_capability) {
  if (products_ != nullptr) return;
  try {
    cublas();
  } catch (const ArgumentError& error) {
    call.refuse(error.what());
  }
}

void Gemm::multiply(const ConstTensorView& a, const ConstTensorView& b, const TensorView& c) {
  const ConstTensorView left = with_valid_pitch(widened_if_needed(a, wide_a_));
  const ConstTensorView right = with_valid_pitch(widened_if_needed(b, wide_b_));
  if (products_ != nullptr) return products_->multiply(left, right, c);
  multiply_in_cublas(left, right, c, call_);
}

ConstTensorView Gemm::prepare_for_reuse(const ConstTensorView& factor) {
  Floats room;
  return widened_if_needed(factor, room);
}

ConstTensorView Gemm::widened_if_needed(const ConstTensorView& factor, Floats& room) {
  if (factor.dtype() != DType::bfloat16 || has_bfloat16_) return factor;
  if (factor.element_count() > room.count) {
    room = {call_.workspace().allocate<float>(factor.element_count()), factor.element_count()};
  }
  // A transposed factor stays so, which keeps both sides of its copy coalesced.
  const ConstTensorView stored = is_by_rows(factor) ? factor : transposed(factor);
  const TensorView copy(room.data, DType::float32, stored.shape());
  copy_resized(stored, copy, call_.stream());
  return is_by_rows(factor) ? copy : transposed(copy);
}

}  // namespace wavetile::cuda
