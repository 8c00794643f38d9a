#include "cuda/workspace.h"

#include <map>
#include <mutex>

#include "cuda/device.h"

namespace wavetile::cuda {
namespace {

// What cudaMalloc gives.
constexpr std::size_t alignment = 256;

/// Our memory pool on the current GPU. CUDA's default pool gives all its memory back at each
/// synchronisation, and to change that would change it for the whole program.
cudaMemPool_t own_pool() {
  // Enough for a training step of the joiner, and little beside a GPU's memory.
  std::uint64_t kept_bytes = std::uint64_t{1} << 30U;
  static std::mutex one_at_a_time;
  static std::map<int, cudaMemPool_t> pools;

  cudaMemPoolProps properties{};
  properties.allocType = cudaMemAllocationTypePinned;
  properties.location.type = cudaMemLocationTypeDevice;
  check(cudaGetDevice(&properties.location.id));
  const std::scoped_lock lock(one_at_a_time);
  cudaMemPool_t& pool = pools[properties.location.id];
  if (pool == nullptr) {
    check(cudaMemPoolCreate(&pool, &properties));
    check(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &kept_bytes));
  }
  return pool;
}

}  // namespace

Workspace::~Workspace() {
  for (const auto& [data, bytes] : blocks_) {
    if (allocator_ != nullptr) {
      allocator_->deallocate(data, bytes, alignment);
    } else {
      cudaFreeAsync(data, stream_);
    }
  }
}

TensorView Workspace::tensor(DType dtype, const Dims& shape) {
  Index bytes = size_of(dtype);
  for (const Index size : shape) bytes = saturating_product(bytes, size);
  return {allocate_bytes(bytes), dtype, shape};
}

TensorView Workspace::zeros(DType dtype, const Dims& shape) {
  const TensorView result = tensor(dtype, shape);
  fill_with_zeros(result.data(), result.element_count() * size_of(dtype), stream_);
  return result;
}

void* Workspace::allocate_bytes(Index bytes) {
  if (bytes == 0) return nullptr;
  blocks_.reserve(blocks_.size() + 1);
  Block block{nullptr, static_cast<std::size_t>(bytes)};
  if (allocator_ != nullptr) {
    block.data = allocator_->allocate(block.bytes, alignment);
  } else if (is_capturing(stream_)) {
    check(cudaMallocAsync(&block.data, block.bytes, stream_));  // The graph owns the memory.
  } else {
    check(cudaMallocFromPoolAsync(&block.data, block.bytes, own_pool(), stream_));
  }
  blocks_.push_back(block);
  return block.data;
}

void Workspace::upload(void* destination, const void* source, Index bytes) {
  // A copy from pageable memory has read its source by the time that it returns. Pinned memory is
  // the caller's own, and the download waits for it.
  check(cudaMemcpyAsync(destination, source, static_cast<std::size_t>(bytes),
                        cudaMemcpyHostToDevice, stream_));
}

void Workspace::download(void* destination, const void* source, Index bytes) {
  check(cudaMemcpyAsync(destination, source, static_cast<std::size_t>(bytes),
                        cudaMemcpyDeviceToHost, stream_));
  check(cudaStreamSynchronize(stream_));
}

}  // namespace wavetile::cuda
