// Which features of the joiner's cells are dropped. A feature's random number is a hash of the seed
// and its index, so no mask is stored, and the backward pass finds the same one whichever cells it
// visits.
#pragma once

#include <cstdint>
#include <initializer_list>

#include "core/arithmetic.h"

namespace wavetile::transducer {

/// One cell's mask.
struct RowMask {
  std::uint32_t first_key;
  std::uint32_t second_key;
  std::int32_t highest_dropped;  ///< A feature is dropped if its draw is at most this.
  float kept_factor;

  /// Uniform on [0, 2^31). `Bits` is std::uint32_t, or a vector of them. These are the rounds of
  /// MurmurHash3's finaliser, less the last shift, which changes only the low bits.
  template <class Bits>
  [[gnu::always_inline]] constexpr Bits draw(Bits feature) const {
    Bits bits = feature * Bits(0x9E3779B9U) + Bits(first_key);
    bits = (bits ^ (bits >> 16)) * Bits(0x85EBCA6BU);
    // With one key, each cell's mask would be a stretch of one sequence, and some would overlap.
    bits = (bits ^ (bits >> 13) ^ Bits(second_key)) * Bits(0xC2B2AE35U);
    return bits >> 1;
  }
};

class Dropout {
 public:
  constexpr Dropout(double probability, std::uint64_t seed)
      : key_(mix(seed)),
        highest_dropped_(static_cast<std::int32_t>(static_cast<Index>(probability * 0x1p31) - 1)),
        kept_factor_(probability < 1 ? static_cast<float>(1 / (1 - probability)) : 0) {}

  constexpr bool drops_any() const { return highest_dropped_ >= 0; }

  constexpr RowMask of_cell(Index b, Index t, Index u) const {
    std::uint64_t key = key_;
    for (const Index index : {b, t, u}) key = mix(key + static_cast<std::uint64_t>(index));
    return {static_cast<std::uint32_t>(key), static_cast<std::uint32_t>(key >> 32U),
            highest_dropped_, kept_factor_};
  }

 private:
  /// A step of SplitMix64.
  static constexpr std::uint64_t mix(std::uint64_t bits) {
    bits += 0x9E3779B97F4A7C15U;
    bits = (bits ^ (bits >> 30U)) * 0xBF58476D1CE4E5B9U;
    bits = (bits ^ (bits >> 27U)) * 0x94D049BB133111EBU;
    return bits ^ (bits >> 31U);
  }

  std::uint64_t key_;
  std::int32_t highest_dropped_;
  float kept_factor_;
};

}  // namespace wavetile::transducer
