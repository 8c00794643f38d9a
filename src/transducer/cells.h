// What a loss keeps of each cell between its passes, which the API calls the lattice.
#pragma once

#include <type_traits>

#include "transducer/rnnt.h"

namespace wavetile::transducer {

/// The score stage writes the tokens' softmax, which the sweep then replaces.
union TokenCell {
  RowGradient gradient;
  Softmax softmax;
};
static_assert(sizeof(TokenCell) == rnnt_lattice_width * sizeof(float));

constexpr Index lattice_width(Index durations) { return rnnt_lattice_width + durations; }

/// Each cell is a TokenCell, and then the gradient at each duration's class.
template <class Float>
class BasicCells {
 public:
  /// Null `data` stands for a call that wants no gradient.
  constexpr BasicCells(std::conditional_t<std::is_const_v<Float>, const void, void>* data,
                       Index durations)
      : data_(static_cast<Float*>(data)), durations_(durations) {}

  constexpr BasicCells<const float> as_const() const { return {data_, durations_}; }
  constexpr bool are_kept() const { return data_ != nullptr; }
  constexpr Index duration_count() const { return durations_; }

  constexpr Float* start_of(Index cell) const { return data_ + cell * lattice_width(durations_); }
  constexpr Float* durations(Index cell) const { return start_of(cell) + rnnt_lattice_width; }
  constexpr auto& operator[](Index cell) const {
    using Cell = std::conditional_t<std::is_const_v<Float>, const TokenCell, TokenCell>;
    return *reinterpret_cast<Cell*>(start_of(cell));
  }

  /// The 1-norm of the durations' gradient.
  constexpr float duration_norm(Index cell) const {
    float norm = 0;
    for (const Float* entry = durations(cell); entry < start_of(cell + 1); ++entry) {
      norm += *entry < 0 ? -*entry : *entry;
    }
    return norm;
  }

  /// No entry of the row's gradient is larger.
  constexpr float reach(Index cell) const {
    return (*this)[cell].gradient.reach() + duration_norm(cell);
  }

  /// Gives the row's whole gradient one value, which is 0 or NaN.
  constexpr void fill(Index cell, float entry) const {
    (*this)[cell].gradient = {0, entry, entry, entry};
    for (Index place = 0; place < durations_; ++place) durations(cell)[place] = entry;
  }

 private:
  Float* data_;
  Index durations_;
};

using Cells = BasicCells<float>;
using ConstCells = BasicCells<const float>;

}  // namespace wavetile::transducer
