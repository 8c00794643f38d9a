// The buffers that a kernel cuts its core's memories into, and the queues that pass them between
// pipes.
#pragma once

#include <deque>
#include <vector>

#include "machine/sizes.h"
#include "machine/vector_clocks.h"

namespace wavetile::sim {

struct Buffer {
  /// A buffer is `held` by the kernel from AllocTensor or DeQue, and `retired` by a reset.
  enum class State : std::uint8_t { free, held, queued, retired };

  std::uint64_t offset;
  std::uint64_t size;
  Memory memory = Memory::ub;
  Queue* queue = nullptr;  ///< Null for a TBuf, which is held until it is retired.
  State state = State::held;
  Instruction last_change{"", Site()};
  Instruction made_at = last_change;
  /// Whether nothing has used it since AllocTensor, so that it holds only what its last user left.
  bool is_untouched = false;
  std::uint8_t ordinal = 0;      ///< Counts from 1 in a queue of several buffers.
  std::uint32_t generation = 0;  ///< How often AllocTensor has returned it.
  VectorClock signal{};          ///< From the last EnQue or FreeTensor.

  bool awaits_free_tensor() const {
    return queue != nullptr && (state == State::held || state == State::queued);
  }
  /// Whether the kernel still holds the buffer from the AllocTensor that returned `tensor`.
  bool is_held_as(const Local& tensor) const {
    return state == State::held && generation == tensor.generation;
  }
};

struct Queue {
  Pipe producer;
  Pipe consumer;
  std::size_t depth;
  std::vector<Buffer*> buffers{};
  std::size_t next_buffer = 0;
  std::deque<Buffer*> queued{};

  bool is_retired() const { return buffers.front()->state == Buffer::State::retired; }
};

/// What a core's TPipe has given out.
struct TPipeState {
  std::uint64_t used_bytes(Memory memory = Memory::ub) const { return used[index_of(memory)]; }

  bool exists = false;
  Instruction made_at;
  /// Whether it has ended while the kernel had taken one of its events.
  bool waits_for_ever = false;
  std::array<std::uint64_t, memory_count> used{};
  /// Retired buffers and queues stay here, so that a late use of one can be reported.
  std::deque<Buffer> buffers;
  std::deque<Queue> queues;
};

}  // namespace wavetile::sim
