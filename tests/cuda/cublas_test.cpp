// Our declarations of cuBLAS beside NVIDIA's own, and the real library. It needs no GPU.
#include "cuda/gemm/cublas.h"

#include <cublas_v2.h>
#include <gtest/gtest.h>

#include <type_traits>

namespace wavetile::cuda {
namespace {

template <class Ours>
struct Theirs : std::type_identity<Ours> {};
template <>
struct Theirs<Cublas::Handle*> : std::type_identity<cublasHandle_t*> {};
template <>
struct Theirs<Cublas::Status> : std::type_identity<cublasStatus_t> {};
template <>
struct Theirs<Cublas::Operation> : std::type_identity<cublasOperation_t> {};
template <>
struct Theirs<Cublas::Type> : std::type_identity<cudaDataType> {};
template <>
struct Theirs<Cublas::Compute> : std::type_identity<cublasComputeType_t> {};
template <>
struct Theirs<Cublas::Algorithm> : std::type_identity<cublasGemmAlgo_t> {};
template <class Result, class Argument>
struct Theirs<Result (*)(Argument)>
    : std::type_identity<typename Theirs<Result>::type (*)(typename Theirs<Argument>::type)> {};
template <class Second, class... Rest>
struct Theirs<Cublas::Status (*)(Cublas::Handle, Second, Rest...)>
    : std::type_identity<cublasStatus_t (*)(cublasHandle_t, typename Theirs<Second>::type,
                                            typename Theirs<Rest>::type...)> {};

// A cast compiles only if the function has an overload of exactly that type.
static_assert(sizeof(static_cast<Theirs<decltype(Cublas::create)>::type>(cublasCreate_v2)) > 0);
static_assert(sizeof(static_cast<Theirs<decltype(Cublas::set_stream)>::type>(cublasSetStream_v2)) >
              0);
static_assert(sizeof(static_cast<Theirs<decltype(Cublas::gemm)>::type>(cublasGemmEx)) > 0);

template <class Ours>
constexpr bool is(Ours ours, typename Theirs<Ours>::type theirs) {
  return sizeof ours == sizeof theirs && static_cast<int>(ours) == static_cast<int>(theirs);
}

static_assert(is(Cublas::Status::success, CUBLAS_STATUS_SUCCESS));
static_assert(is(Cublas::Status::allocation_failed, CUBLAS_STATUS_ALLOC_FAILED));
static_assert(is(Cublas::Operation::none, CUBLAS_OP_N));
static_assert(is(Cublas::Operation::transpose, CUBLAS_OP_T));
static_assert(is(Cublas::Type::float32, CUDA_R_32F));
static_assert(is(Cublas::Type::float16, CUDA_R_16F));
static_assert(is(Cublas::Type::bfloat16, CUDA_R_16BF));
static_assert(is(Cublas::Compute::float32, CUBLAS_COMPUTE_32F));
static_assert(is(Cublas::Algorithm::chosen_by_cublas, CUBLAS_GEMM_DEFAULT));

TEST(Cublas, LoadsAndAnswers) {
  EXPECT_STREQ(cublas().describe(Cublas::Status::allocation_failed), "CUBLAS_STATUS_ALLOC_FAILED");
  EXPECT_STREQ(cublas().describe(cublas().set_stream(nullptr, nullptr)),
               "CUBLAS_STATUS_NOT_INITIALIZED");
}

}  // namespace
}  // namespace wavetile::cuda
