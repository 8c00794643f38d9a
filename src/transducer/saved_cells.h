// What a loss saves of each cell between its forward and backward passes. The API calls this the
// lattice.
#pragma once

#include <type_traits>

#include "transducer/rnnt.h"

namespace wavetile::transducer {

/// The log-probability stage writes the tokens' softmax, and the forward-backward pass replaces it
/// with their gradient.
union SavedTokens {
  RowGradient gradient;
  Softmax softmax;
};
static_assert(sizeof(SavedTokens) == rnnt_lattice_width * sizeof(float));

constexpr Index lattice_width(Index durations) { return rnnt_lattice_width + durations; }

/// Each cell is a SavedTokens, and then the gradient at each duration's class.
template <class Float>
class BasicSavedCells {
 public:
  /// Null `data` means that the call wants no gradient.
  constexpr BasicSavedCells(std::conditional_t<std::is_const_v<Float>, const void, void>* data,
                            Index durations)
      : data_(static_cast<Float*>(data)), durations_(durations) {}

  constexpr BasicSavedCells<const float> as_const() const { return {data_, durations_}; }
  /// The same cells, numbered from `cell`.
  constexpr BasicSavedCells from(Index cell) const {
    return {are_saved() ? start_of(cell) : nullptr, durations_};
  }
  constexpr bool are_saved() const { return data_ != nullptr; }
  constexpr Index duration_count() const { return durations_; }

  constexpr Float* start_of(Index cell) const { return data_ + cell * lattice_width(durations_); }
  constexpr Float* durations(Index cell) const { return start_of(cell) + rnnt_lattice_width; }
  constexpr auto& operator[](Index cell) const {
    using Value = std::conditional_t<std::is_const_v<Float>, const SavedTokens, SavedTokens>;
    return *reinterpret_cast<Value*>(start_of(cell));
  }

  /// The 1-norm of the durations' gradient.
  constexpr float duration_norm(Index cell) const {
    float norm = 0;
    for (const Float* entry = durations(cell); entry < start_of(cell + 1); ++entry) {
      norm += *entry < 0 ? -*entry : *entry;
    }
    return norm;
  }

  /// No entry of the row's gradient is larger in magnitude.
  constexpr float max_magnitude(Index cell) const {
    return (*this)[cell].gradient.max_magnitude() + duration_norm(cell);
  }

  /// Sets every entry of the row's gradient to `entry`, which is 0 or NaN.
  constexpr void fill(Index cell, float entry) const {
    (*this)[cell].gradient = {0, entry, entry, entry};
    for (Index index = 0; index < durations_; ++index) durations(cell)[index] = entry;
  }

 private:
  Float* data_;
  Index durations_;
};

using SavedCells = BasicSavedCells<float>;
using ConstSavedCells = BasicSavedCells<const float>;

}  // namespace wavetile::transducer
