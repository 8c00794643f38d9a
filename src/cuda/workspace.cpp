#include "cuda/workspace.h"

#include "cuda/device.h"

namespace wavetile::cuda {
namespace {

// What cudaMalloc gives.
constexpr std::size_t alignment = 256;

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

void* Workspace::allocate_bytes(Index bytes) {
  if (bytes == 0) return nullptr;
  blocks_.reserve(blocks_.size() + 1);
  Block block{nullptr, static_cast<std::size_t>(bytes)};
  if (allocator_ != nullptr) {
    block.data = allocator_->allocate(block.bytes, alignment);
  } else {
    check(cudaMallocAsync(&block.data, block.bytes, stream_));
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
