#include "cuda/mirror.h"

#include <algorithm>
#include <cstdlib>

#include "core/overlap.h"
#include "core/strided.h"
#include "cuda/device.h"
#include "cuda/plan.h"

namespace wavetile::cuda {
namespace {

// A view keeps its strides and alignment, so that it takes the path it would on the GPU, unless its
// gaps would waste more than this.
constexpr Index max_gap_bytes = Index{16} << 20;

Index element_bytes(const ConstTensorView& view) {
  return view.element_count() * size_of(view.dtype());
}

}  // namespace

Mirror::Mirror(const ConstTensorView& host, Workspace& workspace)
    : view_(nullptr, host.dtype(), host.shape(), host.strides()), bytes_(size_of(host.dtype())) {
  for (int axis = 0; axis < host.rank(); ++axis) {
    const Index reach = (host.size(axis) - 1) * host.stride(axis) * size_of(host.dtype());
    bytes_below_ -= std::min<Index>(reach, 0);
    bytes_ += std::abs(reach);
  }
  if (bytes_ - element_bytes(host) > max_gap_bytes) {
    view_ = {nullptr, host.dtype(), host.shape()};
    bytes_below_ = 0;
    bytes_ = element_bytes(host);
  }
  const Index shift = misalignment(offset_by(host.data(), -bytes_below_));
  view_ = view_over(workspace.allocate<std::byte>(shift + bytes_) + shift);
}

bool Mirror::is_image_of(const ConstTensorView& host) const {
  return host.strides() == view_.strides() && bytes_ == element_bytes(host) &&
         !overlaps_itself(host);
}

TensorView Mirror::view_over(std::byte* bytes) const {
  return {bytes + bytes_below_, view_.dtype(), view_.shape(), view_.strides()};
}

void Mirror::upload(const ConstTensorView& host, cudaStream_t stream) const {
  const auto size = static_cast<std::size_t>(bytes_);
  std::vector<std::byte> gathered(is_image_of(host) ? 0 : size);
  if (!gathered.empty()) copy_view(host, view_over(gathered.data()));
  // A copy from pageable memory has read its source by the time that it returns.
  check(cudaMemcpyAsync(offset_by(view_.data(), -bytes_below_),
                        gathered.empty() ? offset_by(host.data(), -bytes_below_) : gathered.data(),
                        size, cudaMemcpyHostToDevice, stream));
}

void Mirror::download(const TensorView& host, cudaStream_t stream) const {
  const auto size = static_cast<std::size_t>(bytes_);
  std::vector<std::byte> gathered(is_image_of(host) ? 0 : size);
  check(cudaMemcpyAsync(gathered.empty() ? offset_by(host.data(), -bytes_below_) : gathered.data(),
                        offset_by(view_.data(), -bytes_below_), size, cudaMemcpyDeviceToHost,
                        stream));
  check(cudaStreamSynchronize(stream));
  if (!gathered.empty()) copy_view(view_over(gathered.data()), host);
}

}  // namespace wavetile::cuda
