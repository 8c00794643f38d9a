// Takes a vector instruction through its repeats. It reports each operand to the checks, and
// records the instruction's cost.
#pragma once

#include "machine/core.h"
#include "machine/events.h"
#include "machine/numbers.h"
#include "timing/costs.h"
#include "timing/recorder.h"

namespace wavetile::sim {

/// The elements of one operand in one repeat, with their shadow.
class VectorRegister {
 public:
  explicit VectorRegister(Type element_type) : type(element_type) {
    written_.fill(Bytes::all_bits);
  }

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
  Repeats(Core& core, const Extent& extent, std::size_t element_bytes, const costs::Vector& cost,
          const Instruction& at);

  /// Moves on to the first or the next repeat. Returns false after the last.
  bool next();
  std::uint64_t index() const { return static_cast<std::uint64_t>(index_); }
  std::size_t lanes_per_repeat() const { return lanes_per_repeat_; }
  /// One past the last lane that is switched on.
  std::size_t lanes() const { return runs_[run_count_ - 1].end; }
  bool is_on(std::size_t lane) const;

  void read(const Strided& src, VectorRegister& into, Access kind = Access::read);
  /// Reads the first tensor into `first`, and the other tensor or the scalar into `second`.
  void read(const Sources& sources, VectorRegister& first, VectorRegister& second,
            Access second_kind = Access::read);
  void write(const Strided& dst, VectorRegister& from);

  // These two are for an operand that is not laid out by lanes. It may not overlap another at all.
  Bytes read_bytes(const Local& src, std::uint64_t offset, std::uint64_t count);
  Bytes write_bytes(const Local& dst, std::uint64_t offset, std::uint64_t count);
  /// Lets this repeat overwrite, in any way, what it has read so far.
  void finish_reading() { ranges_read_.clear(); }
  /// Returns the offset in `operand` of this repeat's part. With a plain count, the parts are
  /// `dense_bytes` apart.
  std::uint64_t offset_in(const Strided& operand, std::uint64_t dense_bytes,
                          bool is_destination = false) const;

 private:
  /// Consecutive lanes that are switched on.
  struct Run {
    std::size_t begin;
    std::size_t end;
  };

  void find_runs();
  void omit_clipped_lanes(const Strided& dst);
  /// Calls `visit(offset in the register, offset in the tensor, range of UB)` for each contiguous
  /// piece of this repeat's part of the operand.
  template <class Visit>
  void for_each_piece(const Strided& operand, bool is_destination, const Visit& visit) const;
  /// The cycles that UB needs to give this repeat its sources.
  int bank_cycles() const;

  Core& core_;
  Extent extent_;
  costs::Vector cost_;
  std::size_t lanes_per_repeat_;
  std::int64_t repeats_ = 0;
  std::int64_t index_ = -1;
  Issued by_;
  std::array<Run, max_lanes / 2> runs_;
  std::size_t run_count_ = 0;
  std::vector<RepeatRange> ranges_read_;
};

}  // namespace wavetile::sim
