// "misaligned": an operand does not start where its instruction can address it.
#pragma once

#include "checks/findings.h"
#include "machine/events.h"

namespace wavetile::sim::checks {

class Alignment {
 public:
  static void on(const Core& core, const event::UbOperand& operand) {
    require_block_aligned(core, operand.tensor, operand.at);
  }
  static void on(const Core& core, const event::StridedOperand& strided) {
    require_block_aligned(core, strided.operand.tensor, strided.at);
  }
  static void on(const Core& core, const request::DataCopyFromGm& copy) {
    require_block_aligned(core, copy.dst, copy.at);
  }
  static void on(const Core& core, const request::DataCopyToGm& copy) {
    require_block_aligned(core, copy.src, copy.at);
  }

  static void on(const Core& core, const event::GmOperand& operand) {
    const Type type = operand.tensor.type;
    if (operand.tensor.address % size_of(type) != 0) {
      fault(core, operand.at, "misaligned: a GM operand of ", type, " must start on a multiple of ",
            size_of(type), " bytes");
    }
  }

  static void on(const Core& core, const event::GatherOffset& gather) {
    if (gather.offset % gather.count != 0) {
      fault(core, gather.at, "misaligned: the offset ", gather.offset, " is not a multiple of ",
            gather.count, " bytes");
    }
  }

  static void on(const Core& /*core*/, const request::Broadcast& broadcast) {
    require(!broadcast.repeats_a_row || fill_whole_blocks(broadcast.columns, broadcast.src.type),
            "misaligned: a row that is repeated must fill whole 32-byte blocks", broadcast.at);
  }
  static void on(const Core& /*core*/, const event::MatrixArithmetic& routine) {
    require(fill_whole_blocks(routine.matrix.pitch, routine.matrix.tensor.type),
            "misaligned: each row must start on a multiple of 32 bytes", routine.at);
  }

  static void on(const Core& /*core*/, const request::BlockReduce& reduce) {
    require(reduce.dst.offset % (blocks_per_repeat * size_of(reduce.dst.type)) == 0,
            "misaligned: dst must start on a multiple of 8 results", reduce.at);
  }
  static void on(const Core& /*core*/, const request::PairReduce& reduce) {
    require(reduce.dst.offset % data_block_bytes == 0,
            "misaligned: dst must start on a multiple of 32 bytes", reduce.at);
  }
  static void on(const Core& core, const event::ReduceResult& result) {
    if (result.dst.offset % result.count != 0)
      fault(core, result.at, "misaligned: dst must start on a multiple of ", result.count,
            " bytes");
  }

 private:
  static bool fill_whole_blocks(std::int64_t elements, Type type) {
    return static_cast<std::uint64_t>(elements) * size_of(type) % data_block_bytes == 0;
  }

  static void require_block_aligned(const Core& core, const Local& tensor, const Instruction& at) {
    if (tensor.offset % data_block_bytes != 0) {
      fault(core, at, "misaligned: a UB operand starts ", tensor.offset % data_block_bytes,
            " bytes past a multiple of ", data_block_bytes);
    }
  }
};

}  // namespace wavetile::sim::checks
