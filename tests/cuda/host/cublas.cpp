// Stands in for cuBLAS, with plain loops, and refuses what its documentation rules out.
#include "cuda/gemm/cublas.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <vector>

#include "cuda/elements.cuh"
#include "machine.h"

namespace wavetile::cuda {
namespace {

using Status = Cublas::Status;
using Type = Cublas::Type;

constexpr auto invalid_value = static_cast<Status>(7);

struct Session {
  int device;
  cudaStream_t stream;
};

/// Stored by columns.
struct Factor {
  bool has_room_for(int rows, int columns) const {
    return pitch >= std::max(1, operation == Cublas::Operation::none ? rows : columns);
  }

  float at(Index row, Index column) const {
    const Index i =
        operation == Cublas::Operation::none ? row + column * pitch : column + row * pitch;
    if (type == Type::float16) return widen(static_cast<const __half*>(data)[i]);
    if (type == Type::bfloat16) return widen(static_cast<const __nv_bfloat16*>(data)[i]);
    return static_cast<const float*>(data)[i];
  }

  Cublas::Operation operation;
  const void* data;
  Type type;
  int pitch;
};

/// c [m, n] = scale left [m, k] right [k, n]. Each element is a sum of chains of fused
/// multiply-adds.
struct Product {
  /// The innermost loop runs down a column, whose sums are independent, so it is vectorised.
  void run() const {
    // Otherwise the copy below would hide a result that overlaps a factor.
    for (Index column = 0; column < n; ++column) {
      std::fill_n(c + column * c_pitch, m, std::numeric_limits<float>::quiet_NaN());
    }
    std::vector<float> storage(static_cast<std::size_t>(m * (k + 2)));
    float* const sums = storage.data();
    float* const totals = sums + m;
    float* const wide_left = totals + m;
    for (Index i = 0; i < k; ++i) {
      for (Index row = 0; row < m; ++row) wide_left[row + i * m] = left.at(row, i);
    }
    for (Index column = 0; column < n; ++column) {
      std::fill_n(totals, m, 0.0F);
      for (Index first = 0; first < k; first += chain) {
        std::fill_n(sums, m, 0.0F);
        for (Index i = first; i < std::min(first + chain, k); ++i) {
          const float factor = right.at(i, column);
          for (Index row = 0; row < m; ++row) {
            sums[row] = std::fma(wide_left[row + i * m], factor, sums[row]);
          }
        }
        for (Index row = 0; row < m; ++row) totals[row] += sums[row];
      }
      for (Index row = 0; row < m; ++row) c[row + column * c_pitch] = scale * totals[row];
    }
  }

  Index m;
  Index n;
  Index k;
  Index chain;  ///< The terms in each.
  float scale;
  Factor left;
  Factor right;
  float* c;
  Index c_pitch;
};

#ifdef __x86_64__
/// Without the instruction, which x86-64 does not promise, each std::fma is a call to the library.
[[gnu::target("fma"), gnu::flatten]] void run_with_fma(const Product& product) { product.run(); }
#endif

void run(const Product& product) {
#ifdef __x86_64__
  if (__builtin_cpu_supports("fma")) return run_with_fma(product);
#endif
  product.run();
}

Status create(Cublas::Handle* handle) {
  static std::array<Session, 3> sessions;
  int device = 0;
  cudaGetDevice(&device);
  *handle = &(sessions.at(static_cast<std::size_t>(device)) = {device, nullptr});
  return Status::success;
}

Status set_stream(Cublas::Handle handle, cudaStream_t stream) {
  static_cast<Session*>(handle)->stream = stream;
  return Status::success;
}

Status gemm(Cublas::Handle handle, Cublas::Operation on_a, Cublas::Operation on_b, int m, int n,
            int k, const void* alpha, const void* a, Type a_type, int a_pitch, const void* b,
            Type b_type, int b_pitch, const void* beta, void* c, Type c_type, int c_pitch,
            Cublas::Compute /*compute*/, Cublas::Algorithm /*algorithm*/) {
  const Session session = *static_cast<Session*>(handle);
  const Factor left{on_a, a, a_type, a_pitch};
  const Factor right{on_b, b, b_type, b_pitch};
  int device = 0;
  int major = 0;
  cudaGetDevice(&device);
  cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor, device);
  const bool has_types =
      a_type == b_type && c_type == Type::float32 && (a_type != Type::bfloat16 || major >= 8);
  if (device != session.device || !has_types || !left.has_room_for(m, k) ||
      !right.has_room_for(k, n) || c_pitch < m || *static_cast<const float*>(beta) != 0) {
    return invalid_value;
  }
  ++host_cuda_products;
  // As in the real one, the order of the sums depends on the sizes and the layout.
  const Index chain = Index{16} << (Index{m} + n / 8 + n + static_cast<int>(on_a)) % 3;
  const float scale = *static_cast<const float*>(alpha);
  const Product product{m, n, k, chain, scale, left, right, static_cast<float*>(c), c_pitch};
  const auto multiply = [product] { run(product); };
  return queue_work(session.stream, multiply) == cudaSuccess ? Status::success : invalid_value;
}

}  // namespace

const Cublas& cublas() {
  static constexpr Cublas functions{create, set_stream, gemm,
                                    [](Status) { return "CUBLAS_STATUS_INVALID_VALUE"; }};
  return functions;
}

}  // namespace wavetile::cuda
