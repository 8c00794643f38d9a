// What the machine reports to the checks while it executes a request. Unless its comment says
// otherwise, an event is reported before it takes effect, so a check can still prevent it.
//
// The requests of wavetile/sim/requests.h and cube_requests.h are reported in the same way.
#pragma once

#include <optional>

#include "kernel_tiling/kernel_tiling.h"
#include "machine/core.h"
#include "wavetile/sim/cube_requests.h"

namespace wavetile::sim {

/// Bytes of UB that one repeat reads or writes, and how their operand is laid out.
struct RepeatRange {
  std::uint64_t begin;
  std::uint64_t end;
  std::uint64_t operand_start;  ///< Where this repeat's part of the operand starts in UB.
  std::int64_t block_stride;
  std::size_t element_bytes;  ///< 0 for an operand that is not laid out by lanes.
};

namespace event {

// A core's life.

struct InstructionIssued {
  const Issued& issued;
};
/// The core waits for cores that may be in other blocks.
struct CoreWaits {
  const Instruction& at;
};
/// No core can go on. Each hears this, and the first again if no check has objected.
struct CoreStalled {
  const Core::Wait& wait;
  bool is_last_chance;
};
/// A flag is set while a core that it is for has not taken so many earlier signals.
struct CrossCoreSignal {
  std::size_t pending;
  const Instruction& at;
};
/// The instruction is for a kind of core that the kernel has none of, so it does nothing.
struct NoCoreOfThatKind {
  const char* kind;
  const Instruction& at;
};
struct KernelEnded {};
/// A value does not fit in the field of the instruction that it is given for.
struct ValueWraps {
  std::int64_t value;
  int bits;
  const char* field;
  const Instruction& at;
};

// A core's own memories.

/// InitBuffer cuts one buffer from the TPipe's part of a memory, or from `pool` if that is not
/// null.
struct BufferAdded {
  Memory memory;
  std::uint64_t begin;
  std::uint64_t size;
  const Pool* pool;
  const Instruction& at;
};
/// The bytes from this local address on count as unwritten from now on.
struct LocalDiscarded {
  std::uint64_t begin;
  std::uint64_t count;
  const Omission& why;
};
/// A routine that was given no scratch takes what the kernel's buffers have left.
struct SpareUbTaken {
  std::uint64_t bytes;
  const Instruction& at;
};
/// A pointer is turned into a tensor, `offset` bytes from the start of a memory.
struct LocalPointer {
  Memory memory;
  std::uint64_t offset;
  const Instruction& at;
};
/// The vector unit or a copy addresses this tensor in data blocks.
struct UbOperand {
  const Local& tensor;
  const Instruction& at;
};
/// An access to `count` bytes, `offset` bytes into a tensor.
struct LocalAccess {
  std::uint64_t begin() const { return local_address_of(tensor) + offset; }

  const Local& tensor;
  std::uint64_t offset;
  std::uint64_t count;
  Access kind;
  const Issued& by;
  LocalHistory::Entry entry;  ///< Of `by`. It is 0 on the scalar pipe.
};
/// An access meets an earlier one in the data block at the local `address`, and one of the two
/// writes.
struct LocalConflict {
  const Issued& earlier;
  bool earlier_only_reads;
  const LocalAccess& later;
  std::uint64_t address;
  bool is_within_instruction;
};

// GM.

/// An instruction addresses `count` bytes, `offset` bytes into a tensor.
struct GmOperand {
  const Global& tensor;
  std::uint64_t offset;
  std::uint64_t count;
  const Allocation* allocation;  ///< The one that the tensor starts in or near, or else null.
  const Instruction& at;
};
struct GmAccess {
  const GmRecord& access;
  Allocation& allocation;
};
/// The kernel relies on the system's part of the workspace, which comes before its own.
struct SystemWorkspaceUsed {
  const Instruction& at;
};
/// The kernel loads or stores in GM through a plain pointer, which no GlobalTensor has given it.
struct PlainPointerUsed {
  const Instruction& at;
};
/// An access meets an earlier one by any core, and one of the two writes.
struct GmConflict {
  /// Returns the first byte that both use, counted from the start of the allocation.
  std::uint64_t first_byte() const {
    return std::max(earlier.begin, later.begin) - allocation.begin();
  }
  std::uint64_t last_byte() const {
    return std::min(earlier.end, later.end) - allocation.begin() - 1;
  }

  const GmRecord& earlier;
  const GmRecord& later;
  const Allocation& allocation;
};
/// An atomic store combines its elements with the `existing` ones at `address`.
struct AtomicStore {
  Bytes existing;
  std::uintptr_t address;
  std::uint64_t count;
  Type type;
  const Instruction& at;
};
/// A copy has taken `source` from the core to `address`.
struct CopiedToGm {
  Bytes source;
  std::uintptr_t address;
  std::uint64_t count;
  const Instruction& at;
};
/// GetValue reads `count` bytes, `offset` into a line of the data cache. GM has `in_gm` there.
struct CacheLineRead {
  const DataCacheLine& line;
  std::uintptr_t line_address;
  std::uint64_t offset;
  std::uint64_t count;
  Bytes in_gm;
  const Instruction& at;
};
/// A line of the data cache replaces `in_gm`.
struct CacheLineWrittenBack {
  const DataCacheLine& line;
  Bytes in_gm;
  const Instruction& at;
};

// Values that decide what the kernel does next, or that leave the vector unit.

/// The instruction uses a value that it has just read from the core's own memory. `what` names it
/// for a message.
struct LocalValueUsed {
  bool is_written;
  const char* what;
  const Instruction& at;
};
/// The same for `bytes`, which are those of GM at `address` or their copy in the data cache.
struct GmValueUsed {
  Bytes bytes;
  std::uintptr_t address;
  std::uint64_t count;
  const char* what;
  const Instruction& at;
};
/// The same for a value from a register.
struct ValueUsed {
  bool is_written;
  const char* what;
  const Instruction& at;
};

// The vector unit.

/// An instruction starts on its repeats, each of which has `lanes` lanes.
struct RepeatsStart {
  const Extent& extent;
  std::size_t lanes;
  const Instruction& at;
};
struct NextRepeat {};
/// A repeat uses an operand with its strides.
struct StridedOperand {
  const Strided& operand;
  bool is_destination;
  const Instruction& at;
};
/// A repeat writes one range, after reading others.
struct RepeatWrites {
  const RepeatRange& written;
  std::span<const RepeatRange> read;
  const Instruction& at;
};
/// A repeat of a Cast to or from int4b_t has so many lanes.
struct Int4Repeat {
  std::size_t lanes;
  const Instruction& at;
};
/// Gather or Gatherb fetches `count` bytes at this offset into its source.
struct GatherOffset {
  std::uint32_t offset;
  std::size_t count;
  const Instruction& at;
};
/// A reduction writes a result of `count` bytes into `dst`.
struct ReduceResult {
  const Local& dst;
  std::size_t count;
  const Instruction& at;
};
/// A library routine reads or writes a matrix.
struct MatrixOperand {
  const Matrix& matrix;
  const Instruction& at;
};
/// A library routine computes on the rows of a matrix.
struct MatrixArithmetic {
  const Matrix& matrix;
  const Instruction& at;
};

// The cube.

/// An instruction of the cube core takes an operand that must lie in one of these memories.
struct CubeOperand {
  const Local& tensor;
  const char* name;
  std::initializer_list<Memory> memories;
  std::uint64_t alignment;
  const Instruction& at;
};
/// Mmad is about to fill a fractal of L0C, or else Fixpipe to empty it, under its unit flag.
struct UnitFlagAwaited {
  const UnitFlag& flag;
  bool fills;
  const Instruction& at;
};
/// A Matmul object needs a cube core.
struct MatmulRegistered {
  const Instruction& at;
};
/// A Matmul object gets its tiling.
struct MatmulInit {
  const TCubeTiling& tiling;
  Type factors;
  const Instruction& at;
};
struct MatmulSetBias {
  const TCubeTiling& tiling;
  Type factors;
  const Instruction& at;
};
/// SetTail or SetSingleShape sets one size, of which the tiling gives a core `share`.
struct MatmulSetTail {
  std::int64_t tail;
  std::int64_t share;
  const Instruction& at;
};
/// SetTensorA or SetTensorB asks for a transpose.
struct MatmulTranspose {
  char factor;  ///< 'A' or 'B'.
  Type type;
  bool is_declared;  ///< By the factor's MatmulType.
  const Instruction& at;
};
/// GetTensorC gives the kernel a tile to place itself. With `step` above 1, the tiles do not come
/// in the plain order.
struct MatmulLooseTile {
  const char* step_name;
  std::int64_t step;
  const Instruction& at;
};

}  // namespace event
}  // namespace wavetile::sim
