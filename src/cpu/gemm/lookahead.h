// Prefetching for the GEMM kernels. While one multiplies, it brings what a later one will read into
// cache, a few lines at a time. A burst would stall as the loads themselves do.
#pragma once

#include <algorithm>

#include "core/arithmetic.h"

namespace wavetile::cpu {

/// For each cache line's worth of K that a kernel multiplies, it prefetches one line from each
/// stream, and advances. The addresses may lie outside any array.
struct Lookahead {
  static constexpr Index streams = 6;  // The rows of a tile.

  const void* address;
  Index stream_bytes;  ///< From one stream to the next.
  Index advance_bytes;
};

/// Shares the prefetching of `bytes` of each stream evenly among several tiles.
class LookaheadPlan {
 public:
  /// Each tile multiplies `depth_bytes` of K.
  LookaheadPlan(const void* address, Index stream_bytes, Index bytes, Index tiles,
                Index depth_bytes)
      : first_{address, stream_bytes, 0}, lines_(depth_bytes / cache_line_bytes) {
    const Index advance = lines_ > 0 ? ceil_div(bytes, tiles * lines_) : 0;
    first_.advance_bytes = std::min(advance, cache_line_bytes);
    if (stream_bytes != bytes) return;
    // Streams that adjoin are read as one, which memory delivers about 5% faster.
    first_.stream_bytes = first_.advance_bytes;
    first_.advance_bytes *= Lookahead::streams;
  }

  Lookahead for_tile(Index tile) const {
    Lookahead share = first_;
    share.address = prefetch_address(static_cast<const std::byte*>(share.address),
                                     tile * lines_ * share.advance_bytes);
    return share;
  }

 private:
  Lookahead first_;
  Index lines_;
};

}  // namespace wavetile::cpu
