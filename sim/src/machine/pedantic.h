// The pedantic rules: what the vendor's manual demands, and the device nevertheless forgives.
// Unless a rule is enforced, the simulator does what the device does, and the elements that this
// affects count as never written (machine/omission.h). docs/simulator-checks.md lists the rules.
#pragma once

#include "wavetile/sim/simulator.h"

namespace wavetile::sim {

/// Each comment gives the demand, and then what the device does.
enum class Rule : std::uint8_t {
  // GM
  /// An access stays within the bytes that were allocated.
  /// aclrtMalloc rounds a size up to 32 bytes, and adds 32 more.
  allocation_size,
  /// An access stays within the length that SetGlobalBuffer was given.
  /// The length is ignored.
  global_tensor_length,
  /// A kernel reaches GM only through a GlobalTensor.
  /// A plain pointer reads and writes GM too.
  no_plain_pointers,
  /// Two cores, or two loads to L0, do not write the same bytes, even with the same value.
  /// The value is right whichever comes last.
  one_writer,
  /// Every byte that is copied out, or back to the host, has been written.
  /// The rest of a data block that starts with a value is copied as padding.
  written_padding,
  /// DataCacheCleanAndInvalid is given an address within an allocation.
  /// It does nothing for a line that is not in the cache.
  flush_address,

  // UB
  /// An access stays within its LocalTensor, and a LocalTensor within its TBuf.
  /// A length is ignored, so an access is safe up to the end of the buffer.
  local_tensor_length,
  /// A tensor from AllocTensor is written before it is read.
  /// It holds what the buffer's last user left. Core::discard_leftovers says when that counts.
  fresh_buffers,
  /// A TPipe leaves the last 256 bytes of UB to the system.
  /// Only Matmul uses them.
  system_bytes,
  /// A kernel that calls Select leaves it the last 8 KiB of UB.
  /// Select overwrites only the first word of those.
  room_for_select,

  // Queues
  /// A tensor is not used after EnQue or FreeTensor.
  /// The tensor still points to its buffer.
  tensor_ownership,
  /// Every tensor is freed before its TPipe is reset or the kernel ends.
  /// The buffers are given up all the same.
  tensors_are_freed,
  /// A tensor goes only to the queue that it came from.
  /// Any queue takes it.
  own_queue,
  /// A queue holds no more tensors than its depth.
  /// EnQue overwrites the oldest entry.
  queue_depth,
  /// The queues of one position have at most eight buffers, one for each event id.
  /// InitBuffer does not count them.
  buffers_per_position,
  /// A buffer has at least one byte.
  /// An empty one takes no room.
  no_empty_buffer,
  /// Only one TPipe exists at a time.
  /// A second is harmless while the first has no buffers.
  one_tpipe,
  /// The kernel itself orders the use of UB before and after TPipe::Reset.
  /// Reset waits for the flags that FreeTensor has set.
  own_order_across_reset,

  // Instructions
  /// A mask chooses at least one lane, and none that the type lacks.
  /// Such lanes are ignored, and an instruction with no lanes is skipped.
  mask_lanes,
  /// Compare's count is a whole number of repeats.
  /// The count is rounded down.
  compare_count,
  /// A copy's blockLen is a whole number of elements.
  /// It copies that many bytes.
  whole_elements,
  /// ReduceSum's scratch has room for an index beside each repeat's result.
  /// A sum writes no indices.
  reduce_sum_scratch,
  /// A TOLERANT or LIMITED routine's destination is apart from its source.
  /// Such a routine has read its source before it writes.
  routine_not_in_place,
  /// PipeBarrier is not used on the scalar pipe.
  /// It has no effect there.
  no_scalar_barrier,
  /// A kernel has only instructions for the kinds of core that it runs on.
  /// The library leaves the others out.
  own_kind_of_core,
  /// A core cannot get so far ahead of another that a flag's counter could overflow.
  /// It overflows only if the receiver does fall that far behind.
  flag_counter_has_room,
  /// An Mmad of fewer than ten fractals of C is followed by a barrier.
  /// A long K keeps the next one as far behind, which the vendor's samples rely on.
  barrier_after_small_mmad,

  // Without auto-sync
  /// A write is ordered after a read by the scalar unit, or by an earlier vector instruction.
  /// Such a read is over before the write starts.
  own_order_after_reads,
  /// A library call, such as Tanh or ReduceSum, is ordered like any vector instruction.
  /// The library has barriers and flags of its own in those calls.
  own_order_around_library_calls,

  // Matmul
  /// A tail is no larger than the tiling's share for one core.
  /// The larger product is worked out.
  tail_within_share,
  /// A factor is transposed only if its MatmulType says that it may be.
  /// Elements of 16 bits take the same room in L1 either way.
  declared_transpose,
  /// After Iterate<false>, the workspace can be read for the whole length of GetTensorC's tensor.
  /// What is copied from beyond the tile is not used.
  readable_after_tile,

  // Host
  /// aclFinalize follows an aclInit.
  /// It succeeds without one.
  init_before_finalize,
};

/// One setting switches all the rules on or off.
inline bool enforces(const Settings& settings, Rule /*rule*/) { return settings.is_pedantic; }

}  // namespace wavetile::sim
