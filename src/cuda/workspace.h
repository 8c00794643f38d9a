#pragma once

#include <cuda_runtime.h>

#include <vector>

#include "core/staging.h"

namespace wavetile::cuda {

/// A call's scratch on the current GPU, from the context's allocator or else from our own pool. It
/// is given back in the stream's order, so work that is still queued may go on using it.
class Workspace : public DeviceMemory {
 public:
  explicit Workspace(const Context& context)
      : allocator_(context.allocator), stream_(static_cast<cudaStream_t>(context.stream)) {}
  ~Workspace() override;
  Workspace(const Workspace&) = delete;
  Workspace& operator=(const Workspace&) = delete;

  cudaStream_t stream() const { return stream_; }

  /// Uninitialised, and aligned for any access. Null for a count of zero.
  template <class T>
  T* allocate(Index count) {
    return static_cast<T*>(allocate_bytes(saturating_product(count, sizeof(T))));
  }

  /// The same, as a contiguous tensor.
  TensorView tensor(DType dtype, const Dims& shape);
  TensorView zeros(DType dtype, const Dims& shape);

  void download(void* destination, const void* source, Index bytes) override;

 private:
  struct Block {
    void* data;
    std::size_t bytes;
  };

  void* allocate_bytes(Index bytes) override;
  void upload(void* destination, const void* source, Index bytes) override;

  std::pmr::memory_resource* allocator_;
  cudaStream_t stream_;
  std::vector<Block> blocks_;
};

}  // namespace wavetile::cuda
