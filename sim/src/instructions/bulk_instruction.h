#pragma once

#include "machine/core.h"
#include "timing/costs.h"

namespace wavetile::sim {

/// A vector instruction that is simulated all at once, and not repeat by repeat. Like Repeats, it
/// reports each operand to the checks and records its cost.
class BulkInstruction {
 public:
  /// It costs as many repeats as `bytes` fill.
  BulkInstruction(Core& core, std::uint64_t bytes, const costs::Vector& cost,
                  const Instruction& at);

  /// Returns a copy, so that the destination may overlap the source.
  Storage read(const Local& src, std::uint64_t offset, std::uint64_t count);
  Bytes write(const Local& dst, std::uint64_t offset, std::uint64_t count);

 private:
  Core& core_;
  Issued by_;
};

}  // namespace wavetile::sim
