// Takes a vector instruction through its repeats, checking each operand on the way.
//
// An unwritten source element makes an unwritten result, which is a fault only if it leaves the
// core: kernels may compute on padding.
#pragma once

#include "machine/core.h"
#include "machine/numbers.h"
#include "timing/costs.h"
#include "wavetile/sim/vector_instructions.h"

namespace wavetile::sim {

inline constexpr std::size_t repeat_bytes = 256;
inline constexpr std::size_t max_lanes = repeat_bytes / 2;
inline constexpr std::size_t blocks_per_repeat = repeat_bytes / unit_bytes;

/// One operand's share of a repeat.
class Register {
 public:
  explicit Register(Type element_type) : type(element_type) { written_.fill(Bytes::all_bits); }

  Bytes lane(std::size_t index) {
    return Bytes{values_.data(), written_.data()} + index * size_of(type);
  }
  bool is_written(std::size_t first, std::size_t count) {
    return lane(first).all_written(count * size_of(type));
  }
  void fill(const void* element);

  const Type type;

 private:
  std::array<std::uint8_t, repeat_bytes> values_{};
  std::array<std::uint8_t, repeat_bytes> written_{};
};

class Repeats {
 public:
  /// `element_bytes` is the size of the widest operand's elements.
  Repeats(const Extent& extent, std::size_t element_bytes, const costs::Vector& cost,
          const Instruction& at);

  /// Moves on to the first or the next repeat. False after the last.
  bool next();
  std::uint64_t index() const { return static_cast<std::uint64_t>(index_); }
  std::size_t lanes_per_repeat() const { return lanes_per_repeat_; }
  /// One past the last lane that is switched on.
  std::size_t lanes() const { return runs_[run_count_ - 1].end; }
  bool is_on(std::size_t lane) const;

  void read(const Strided& source, Register& into, Access kind = Access::read);
  /// Into `first`, and into `second` the other tensor or the scalar.
  void read(const Sources& sources, Register& first, Register& second,
            Access second_kind = Access::read);
  void write(const Strided& destination, Register& from);

  /// For an operand that is not laid out by lanes. It may not overlap the destination at all.
  Bytes read_bytes(const Local& source, std::uint64_t offset, std::uint64_t count);
  Bytes write_bytes(const Local& destination, std::uint64_t offset, std::uint64_t count);
  /// Lets what this repeat has read so far be overwritten in any way.
  void forget_readings() { readings_.clear(); }
  /// Where this repeat's share of an operand starts in it, if a plain count makes that
  /// `dense_bytes` long.
  std::uint64_t start_of(const Strided& operand, std::uint64_t dense_bytes) const;

  Core& core;

 private:
  /// Lanes that are switched on.
  struct Run {
    std::size_t begin;
    std::size_t end;
  };
  /// Bytes of UB that this repeat reads. A destination may overlap them only if laid out alike.
  struct Reading {
    std::uint64_t begin;
    std::uint64_t end;
    std::uint64_t start;
    std::int64_t block_stride;
    std::size_t element_bytes;  ///< 0 for an operand that is not laid out by lanes.
  };

  void find_runs(const Extent& extent);
  std::uint64_t start_of(const Strided& operand) const {
    return start_of(operand, lanes_per_repeat_ * size_of(operand.tensor.type));
  }
  /// Calls `visit(offset in the register, offset in the tensor, bytes)` for each contiguous piece.
  template <class Visit>
  void for_each_piece(const Strided& operand, const Visit& visit) const;
  void require_no_overlap(const Reading& writing) const;
  /// The cycles that UB needs to give this repeat its sources.
  int bank_cycles() const;

  Extent extent_;
  costs::Vector cost_;
  std::size_t lanes_per_repeat_;
  std::int64_t repeats_ = 0;
  std::int64_t index_ = -1;
  Issued by_;
  std::array<Run, max_lanes / 2> runs_;
  std::size_t run_count_ = 0;
  std::vector<Reading> readings_;
};

/// An instruction that does not go lane by lane. It reads all its sources before it writes.
class Pass {
 public:
  /// It costs as many repeats as `bytes` fill.
  Pass(std::uint64_t bytes, const costs::Vector& cost, const Instruction& at);

  /// A copy, so that the destination may overlap it.
  Storage read(const Local& source, std::uint64_t offset, std::uint64_t count);
  Bytes write(const Local& destination, std::uint64_t offset, std::uint64_t count);

  Core& core = Core::current();

 private:
  Issued by_;
};

/// A set of element types.
struct Types {
  constexpr Types(std::initializer_list<Type> members) {
    for (const Type type : members) bits |= 1U << static_cast<unsigned>(type);
  }
  constexpr bool has(Type type) const { return (bits >> static_cast<unsigned>(type) & 1U) != 0; }
  constexpr Types operator|(Types other) const {
    other.bits |= bits;
    return other;
  }

  unsigned bits = 0;
};

/// Faults unless `type` is one of `allowed`.
void require_type(Type type, Types allowed, const Instruction& at);
/// For an instruction whose destination may not even coincide with a source.
void require_apart(const Local& destination, std::uint64_t destination_bytes, const Local& source,
                   std::uint64_t source_bytes, const Instruction& at);

template <class T>
bool is_among(T value, std::initializer_list<T> choices) {
  return std::ranges::find(choices, value) != choices.end();
}

}  // namespace wavetile::sim
