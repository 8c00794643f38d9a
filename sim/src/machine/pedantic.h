// The pedantic rules: what the vendor's manual demands, and the device nevertheless forgives.
// Unless a rule is enforced, the simulator does what the device does. docs/simulator.md lists them
// for users.
#pragma once

#include <string_view>

#include "wavetile/sim/simulator.h"

namespace wavetile::sim {

struct Rule {
  std::string_view demand;
  std::string_view on_the_device;
};

namespace rules {

// clang-format off
// GM
inline constexpr Rule allocation_size{
    "An access stays within the bytes that were allocated.",
    "aclrtMalloc rounds a size up to 32 bytes, and adds 32 more."};
inline constexpr Rule global_tensor_length{
    "An access stays within the length that SetGlobalBuffer was given.",
    "The length is ignored."};
inline constexpr Rule no_plain_pointers{
    "A kernel reaches GM only through a GlobalTensor.",
    "A plain pointer reads and writes GM too."};
inline constexpr Rule one_writer{
    "Two cores do not write the same bytes, even with the same value.",
    "The value is right whichever core comes last."};
inline constexpr Rule written_padding{
    "Every byte that is copied out, or back to the host, has been written.",
    "The rest of a data block that starts with a value is copied as padding."};
inline constexpr Rule flush_address{
    "DataCacheCleanAndInvalid is given an address within an allocation.",
    "It does nothing for a line that is not in the cache."};

// UB
inline constexpr Rule local_tensor_length{
    "An access stays within its LocalTensor, and a LocalTensor within its TBuf.",
    "A length is ignored, so an access is safe up to the end of the buffer."};
inline constexpr Rule fresh_buffers{
    "A tensor from AllocTensor is written before it is read.",
    "It holds what the buffer's last user left."};
inline constexpr Rule system_bytes{
    "A TPipe leaves the last 256 bytes of UB to the system.",
    "Only Matmul uses them."};
inline constexpr Rule room_for_select{
    "A kernel that calls Select leaves it the last 8 KiB of UB.",
    "Select overwrites only the first word of those."};

// Queues
inline constexpr Rule tensor_ownership{
    "A tensor is not used after EnQue or FreeTensor.",
    "The tensor still points to its buffer."};
inline constexpr Rule tensors_are_freed{
    "Every tensor is freed before its TPipe is reset or the kernel ends.",
    "The buffers are given up all the same."};
inline constexpr Rule own_queue{
    "A tensor goes only to the queue that it came from.",
    "Any queue takes it."};
inline constexpr Rule queue_depth{
    "A queue holds no more tensors than its depth.",
    "EnQue overwrites the oldest entry."};
inline constexpr Rule buffers_per_position{
    "The queues of one position have at most eight buffers, one for each event id.",
    "InitBuffer does not count them."};
inline constexpr Rule no_empty_buffer{
    "A buffer has at least one byte.",
    "An empty one takes no room."};
inline constexpr Rule one_tpipe{
    "Only one TPipe exists at a time.",
    "A second is harmless while the first has no buffers."};
inline constexpr Rule own_order_across_reset{
    "The kernel itself orders the use of UB before and after TPipe::Reset.",
    "Reset waits for the flags that FreeTensor has set."};

// Instructions
inline constexpr Rule mask_lanes{
    "A mask chooses at least one lane, and none that the type lacks.",
    "Such lanes are ignored, and an instruction with no lanes is skipped."};
inline constexpr Rule compare_count{
    "Compare's count is a whole number of repeats.",
    "The count is rounded down."};
inline constexpr Rule whole_elements{
    "A copy's blockLen is a whole number of elements.",
    "It copies that many bytes."};
inline constexpr Rule reduce_sum_scratch{
    "ReduceSum's scratch has room for an index beside each repeat's result.",
    "A sum writes no indices."};
inline constexpr Rule routine_not_in_place{
    "A TOLERANT or LIMITED routine's destination is apart from its source.",
    "Such a routine has read its source before it writes."};
inline constexpr Rule no_scalar_barrier{
    "PipeBarrier is not used on the scalar pipe.",
    "It has no effect there."};

// Matmul
inline constexpr Rule tail_within_share{
    "A tail is no larger than the tiling's share for one core.",
    "The larger product is worked out."};
inline constexpr Rule declared_transpose{
    "A factor is transposed only if its MatmulType says that it may be.",
    "Elements of 16 bits take the same room in L1 either way."};
inline constexpr Rule readable_after_tile{
    "After Iterate<false>, the workspace can be read for the whole length of GetTensorC's tensor.",
    "What is copied from beyond the tile is not used."};

// Host
inline constexpr Rule init_before_finalize{
    "aclFinalize follows an aclInit.",
    "It succeeds without one."};
// clang-format on

}  // namespace rules

/// One setting switches all the rules on or off.
inline bool enforces(const Settings& settings, const Rule& /*rule*/) {
  return settings.is_pedantic;
}

}  // namespace wavetile::sim
