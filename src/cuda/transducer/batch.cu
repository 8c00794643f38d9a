#include "core/host_access.h"
#include "cuda/collectives.cuh"
#include "cuda/device.h"
#include "cuda/transducer/batch.cuh"
#include "cuda/upload.h"

namespace wavetile::cuda {
namespace {

using transducer::Geometry;

/// Values on the host are uploaded in 32 bits, since the lattice of 2^31 frames would fit no GPU.
Indices on_device(std::string_view name, const ConstTensorView& view, Call& call) {
  if (is_on_host(view)) {
    if (view.element_count() > 0) {
      call.refuse_capture(
          message(name, " is on the host, and every replay would reuse this batch's"));
    }
    const Index width = view.rank() == 2 ? view.size(1) : 1;
    return {upload(narrow_indices(view), call.workspace()), false, {width, 1}};
  }
  return {view.data(), view.dtype() == DType::int64, {view.stride(0), view.stride(-1)}};
}

/// Whether an utterance's lengths fit the padded tensors, or if it is packed, the total number of
/// rows.
__device__ __forceinline__ bool are_in_range(const Geometry& stored, Index frames, Index labels) {
  if (frames < 1 || labels < 0 || labels > stored.max_labels) return false;
  return stored.is_packed ? frames <= stored.cells / (labels + 1)
                          : frames <= stored.padded_frames && labels < stored.padded_width;
}

/// The cells that an utterance takes up in `batch`. One that does not fit takes none, unless the
/// logits are packed: then it takes more than there are.
__device__ __forceinline__ Index cells_taken(const Batch& batch, const Geometry& stored,
                                             Index frames, Index labels) {
  if (!batch.is_packed) return batch.padded_frames * batch.padded_width;
  if (are_in_range(stored, frames, labels)) return frames * (labels + 1);
  return stored.is_packed ? batch.cells + 1 : 0;
}

/// Fills `batch.utterances`, with one warp. A bad length in packed logits loses the position of
/// every later utterance, and rows that are left over count against the last.
__global__ void __launch_bounds__(warp_lanes)
    describe_utterances(Batch batch, Geometry stored, Indices logit_lengths,
                        Indices target_lengths) {
  const Index too_many = batch.cells + 1;
  Index cells_before = 0;
  for (Index first = 0; first < batch.size; first += warp_lanes) {
    const Index b = first + thread_in_block();
    const Index frames = b < batch.size ? logit_lengths.at(b) : 0;
    const Index labels = b < batch.size ? target_lengths.at(b) : 0;
    const Index cells = cells_taken(batch, stored, frames, labels);
    const Index end = cells_before + warp_inclusive_scan(cells);

    bool fits = are_in_range(stored, frames, labels);
    if (stored.is_packed) fits &= b == batch.size - 1 ? end == batch.cells : end <= batch.cells;
    if (b < batch.size) {
      batch.utterances[b] = fits ? batch.utterance_at(frames, labels, end - cells)
                                 : batch.utterance_at(0, 0, end - cells);
    }
    cells_before = __shfl_sync(full_warp_mask, end < too_many ? end : too_many, warp_lanes - 1);
  }
}

}  // namespace

Batch describe_batch(const transducer::Problem& problem, Numbering numbering, Call& call) {
  const auto& [geometry, transcripts, options, extent] = problem;
  const Indices targets = on_device("targets", transcripts.targets, call);
  const Indices logit_lengths = on_device("logit_lengths", transcripts.logit_lengths, call);
  const Indices target_lengths = on_device("target_lengths", transcripts.target_lengths, call);
  Batch batch{geometry, call.workspace().allocate<Utterance>(geometry.size), targets,
              static_cast<int>(options.blank)};
  batch.is_packed |= numbering == Numbering::packed;
  launch(describe_utterances, {1, warp_lanes}, call.stream(), batch, geometry, logit_lengths,
         target_lengths);
  return batch;
}

}  // namespace wavetile::cuda
