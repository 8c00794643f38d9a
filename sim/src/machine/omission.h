#pragma once

#include "machine/text.h"

namespace wavetile::sim {

/// Why some bytes count as never written. Most reasons are things that the device forgives: they
/// are harmless until those bytes reach a result.
struct Omission {
  enum class Kind : std::uint8_t {
    new_buffer,
    reused_buffer,
    rounded_count,
    clipped_mask,
    split_element,
    fill_on_cube_core,
    padding
  };

  Kind kind;
  Instruction at;
  std::uint64_t given = 0;  ///< The count, the lanes or the blockLen that the kernel asked for.
  std::uint64_t taken = 0;
};

inline std::ostream& operator<<(std::ostream& stream, const Omission& omission) {
  const auto& [kind, at, given, taken] = omission;
  switch (kind) {
    case Omission::Kind::new_buffer: return stream << "the buffer from " << at;
    case Omission::Kind::reused_buffer:
      return stream << "what an earlier tile left in the buffer from " << at;
    case Omission::Kind::rounded_count:
      return stream << text("elements that ", at, " left out, when it rounded a count of ", given,
                            " down to ", taken);
    case Omission::Kind::clipped_mask:
      return stream << text("elements that ", at, " left out, when it cut a mask of ", given,
                            " lanes down to ", taken);
    case Omission::Kind::split_element:
      return stream << text("an element that ", at, " cut short, with a blockLen of ", given,
                            " bytes");
    case Omission::Kind::fill_on_cube_core:
      return stream << "elements that " << at << " left out, since it does nothing on a cube core";
    case Omission::Kind::padding: break;
  }
  return stream << "padding that " << at << " copied out";
}

}  // namespace wavetile::sim
