#pragma once

#include "cuda/workspace.h"
#include "wavetile/tensor_view.h"

namespace wavetile::cuda {

/// Room on the GPU for a tensor that is on the host and not empty.
class Mirror {
 public:
  Mirror(const ConstTensorView& host, Workspace& workspace);

  const TensorView& view() const { return view_; }

  void upload(const ConstTensorView& host, cudaStream_t stream) const;
  /// Waits for the stream, and writes nothing between the elements of `host`.
  void download(const TensorView& host, cudaStream_t stream) const;

 private:
  bool is_image_of(const ConstTensorView& host) const;
  /// The same layout, over a copy of the bytes from the lowest element to the highest.
  TensorView view_over(std::byte* bytes) const;

  TensorView view_;
  Index bytes_below_ = 0;  // From the lowest element to the one at index zero.
  Index bytes_ = 0;
};

}  // namespace wavetile::cuda
