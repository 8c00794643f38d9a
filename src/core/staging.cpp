#include "core/staging.h"

#include <algorithm>
#include <cstdlib>

#include "core/host_access.h"
#include "core/overlap.h"
#include "core/scratch.h"

namespace wavetile {
namespace {

// If the gaps between a view's elements come to more than this, its copy is made contiguous.
constexpr Index max_gap_bytes = Index{16} << 20;
// A copy keeps its address modulo this. It is a kernel's widest access, so no kernel's choice of
// path depends on more.
constexpr Index kept_alignment = 16;

Index element_bytes(const ConstTensorView& view) {
  return view.element_count() * size_of(view.dtype());
}

bool needs_copy(const ConstTensorView& view) {
  return is_on_host(view) && view.element_count() > 0;
}

}  // namespace

bool Staging::Copy::has_same_bytes_as(const ConstTensorView& host) const {
  return bytes == element_bytes(host) && !overlaps_itself(host) &&
         same_elements(host, {host.data(), host.dtype(), host.shape(), view.strides()});
}

TensorView Staging::Copy::view_over(std::byte* lowest) const {
  return {lowest + bytes_below, view.dtype(), view.shape(), view.strides()};
}

Staging::Copy Staging::allocate_for(const ConstTensorView& host) {
  Copy copy{{nullptr, host.dtype(), host.shape(), host.strides()}, 0, size_of(host.dtype())};
  for (int axis = 0; axis < host.rank(); ++axis) {
    const Index reach = (host.size(axis) - 1) * host.stride(axis) * size_of(host.dtype());
    copy.bytes_below -= std::min<Index>(reach, 0);
    copy.bytes += std::abs(reach);
  }
  if (layout_ == Layout::contiguous || copy.bytes - element_bytes(host) > max_gap_bytes) {
    copy = {{nullptr, host.dtype(), host.shape()}, 0, element_bytes(host)};
  }
  const Index lowest = reinterpret_cast<std::intptr_t>(host.data()) - copy.bytes_below;
  const Index shift = layout_ == Layout::as_on_host ? lowest % kept_alignment : 0;
  copy.view = copy.view_over(offset_by(memory_.allocate_bytes(shift + copy.bytes), shift));
  return copy;
}

ConstTensorView Staging::input(const ConstTensorView& view) {
  if (!needs_copy(view)) return view;
  const Copy& copy = inputs_.emplace_back(view, allocate_for(view)).second;
  const bool is_plain_copy = copy.has_same_bytes_as(view);
  const Scratch<std::byte> gathered(is_plain_copy ? 0 : copy.bytes, 1, host_scratch_);
  if (!is_plain_copy) copy_view(view, copy.view_over(gathered.slot()));
  memory_.upload(offset_by(copy.view.data(), -copy.bytes_below),
                 is_plain_copy ? offset_by(view.data(), -copy.bytes_below) : gathered.slot(),
                 copy.bytes);
  return copy.view;
}

TensorView Staging::output_over(const TensorView& view, const ConstTensorView& input) {
  if (!needs_copy(view)) return view;
  const auto shared = std::ranges::find_if(
      inputs_, [&](const auto& each) { return same_elements(each.first, input); });
  return outputs_.emplace_back(view, shared != inputs_.end() ? shared->second : allocate_for(view))
      .second.view;
}

void Staging::finish() const {
  // One buffer is allocated first for all the outputs, so that running out of memory leaves every
  // output as it was.
  Index most_bytes = 0;
  for (const auto& [host, copy] : outputs_) {
    if (!copy.has_same_bytes_as(host)) most_bytes = std::max(most_bytes, copy.bytes);
  }
  const Scratch<std::byte> gathered(most_bytes, 1, host_scratch_);
  for (const auto& [host, copy] : outputs_) {
    const bool is_plain_copy = copy.has_same_bytes_as(host);
    memory_.download(is_plain_copy ? offset_by(host.data(), -copy.bytes_below) : gathered.slot(),
                     offset_by(copy.view.data(), -copy.bytes_below), copy.bytes);
    if (!is_plain_copy) copy_view(copy.view_over(gathered.slot()), host);
  }
}

}  // namespace wavetile
