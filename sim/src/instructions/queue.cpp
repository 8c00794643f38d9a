// A TPipe's buffers, and the queues that pass them between pipes.
#include "checks/all_checks.h"
#include "timing/recorder.h"

namespace wavetile::sim {
namespace {

/// A cube core's TPipe keeps these ids of M_MTE1 for Matmul, and sets them until it is destroyed.
constexpr std::int32_t matmul_events = 3;

void record_use(const Core& core, Memory memory, std::uint64_t end) {
  if (core.recorder && memory == Memory::ub && !core.is_cube())
    core.recorder->use_unified_buffer(end);
}

Buffer& add_buffer(Core& core, Memory memory, Queue* queue, std::uint32_t bytes, Pool* pool,
                   const Instruction& at) {
  const std::uint64_t size = round_up_to_blocks(bytes);
  std::uint64_t& used = pool != nullptr ? pool->used : core.tpipe.used[index_of(memory)];
  const std::uint64_t begin = (pool != nullptr ? pool->begin : 0) + used;
  notify(core, event::BufferAdded{memory, begin, size, pool, at});
  record_use(core, memory, begin + size);
  // A pool's buffers keep their contents, because overlapping pools may pass values to each other.
  if (pool == nullptr && core.has(memory))
    core.discard(local_address_of(memory) + begin, size, {Omission::Kind::new_buffer, at});
  used += size;
  const auto state = queue != nullptr ? Buffer::State::free : Buffer::State::held;
  return core.tpipe.buffers.emplace_back(Buffer{begin, size, memory, queue, state, at});
}

Local tensor_of(Buffer& buffer) {
  return {&buffer, buffer.generation, buffer.offset, buffer.size, Type::uint8, buffer.memory};
}

void set_state(Buffer& buffer, Buffer::State state, const Instruction& at) {
  buffer.state = state;
  buffer.last_change = at;
}

/// The kernel gives a buffer up. Its next user waits for what has been issued on `last_user`.
void give_up(const Core& core, Buffer& buffer, Buffer::State state, Pipe last_user,
             const Instruction& at) {
  set_state(buffer, state, at);
  buffer.signal = core.clocks.signal(last_user);
}

/// The kernel takes a buffer, and `next_user` waits until the last user has finished with it.
Local take(Core& core, Buffer& buffer, Pipe next_user, const Instruction& at) {
  core.clocks.wait(next_user, buffer.signal);
  set_state(buffer, Buffer::State::held, at);
  return tensor_of(buffer);
}

void retire_buffers(Core& core, const Instruction& at) {
  for (Buffer& buffer : core.tpipe.buffers) {
    // One that was never freed stays as it is, to be reported when the kernel ends.
    if (buffer.awaits_free_tensor() && core.enforces(Rule::tensors_are_freed)) continue;
    set_state(buffer, Buffer::State::retired, at);
  }
  core.tpipe.used = {};
}

}  // namespace

void request::TPipeInit::execute() const {
  Core& core = check_request(*this);
  core.tpipe.exists = true;
  core.tpipe.made_at = at;
  for (std::int32_t id = 0; id < matmul_events; ++id) {
    core.allocated_event_ids.emplace(Pipe::cube, Pipe::mte1, id);
    core.flags.emplace(FlagName{Pipe::cube, Pipe::mte1, id}, Flag{{}, at, true});
  }
}

void request::TPipeReset::execute() const {
  Core& core = check_request(*this);
  for (const Buffer& buffer : core.tpipe.buffers) {
    if (buffer.state == Buffer::State::free && !core.enforces(Rule::own_order_across_reset))
      core.clocks.wait(buffer.queue->producer, buffer.signal);
  }
  retire_buffers(core, at);
  core.registers.reset_modes();
}

void request::TPipeDestroy::execute() const noexcept {
  Core& core = check_request(*this);
  const bool existed = std::exchange(core.tpipe.exists, false);
  for (std::int32_t id = 0; existed && id < matmul_events; ++id) {
    core.allocated_event_ids.erase({Pipe::cube, Pipe::mte1, id});
    core.tpipe.waits_for_ever |= core.flags.erase({Pipe::cube, Pipe::mte1, id}) == 0;
  }
  retire_buffers(core, {"the end of the TPipe", Site()});
  core.clocks.barrier_on_all();
}

void request::TBufPoolReset::execute() const {
  Core& core = check_request(*this);
  for (Buffer& buffer : core.tpipe.buffers) {
    const bool is_inside = buffer.memory == memory && pool.begin <= buffer.offset &&
                           buffer.offset < pool.begin + pool.used;
    if (is_inside && buffer.queue != nullptr) set_state(buffer, Buffer::State::retired, at);
  }
  pool.used = 0;
  core.clocks.barrier_on_all();
}

Queue* request::TQueInitBuffer::execute() const {
  Core& core = check_request(*this);
  Queue& queue =
      core.tpipe.queues.emplace_back(Queue{producer, consumer, static_cast<std::size_t>(depth)});
  while (queue.buffers.size() < buffers) {
    Buffer& buffer =
        *queue.buffers.emplace_back(&add_buffer(core, memory, &queue, bytes, pool, at));
    if (buffers > 1) buffer.ordinal = static_cast<std::uint8_t>(queue.buffers.size());
  }
  return &queue;
}

Local request::TBufInitBuffer::execute() const {
  return tensor_of(add_buffer(check_request(*this), memory, nullptr, bytes, pool, at));
}

Local request::GetWithOffset::execute() const {
  check_request(*this);
  Local part = buffer;
  part.offset += offset;
  part.size = bytes;
  return part;
}

Local request::PopStackBuffer::execute() const {
  Core& core = check_request(*this);
  Local rest = core.rest_of(Memory::ub, core.tpipe.used_bytes(), Type::uint8);
  rest.size = select_state_address - rest.offset;
  return rest;
}

Local request::LocalTensorAt::execute() const {
  Core& core = check_request(*this);
  record_use(core, memory, address + bytes);
  Buffer& placed = core.placed[index_of(memory)];
  // The cube works on whole fractals, and kernels often leave the last ones out of a length.
  placed.size = memory == Memory::ub ? std::max(placed.size, address + bytes) : capacity_of(memory);
  core.placements.insert_or_assign(local_address_of(memory) + address, at);
  return {&placed, 0, address, bytes, Type::uint8, memory};
}

void* place_array(const void* declaration, std::uint64_t bytes, const Instruction& at) {
  Core& core = Core::current();
  const std::uint64_t address =
      core.arrays
          .try_emplace(declaration, round_up_to_blocks(core.placed[index_of(Memory::ub)].size))
          .first->second;
  return request::GetPhyAddr{request::LocalTensorAt{address, bytes, at}.execute(), 0}.execute();
}

// Kernels give such a tensor any length, so it says nothing of how much memory they use.
Local place_by_hand(Memory memory, std::uint64_t address, std::uint64_t bytes,
                    const Instruction& at) {
  Core& core = check_request(request::LocalTensorAt{address, 0, at, memory});
  Local rest = core.rest_of(memory, address, Type::uint8);
  if (bytes > 0) rest.size = std::min(rest.size, bytes);
  return rest;
}

Local request::AllocTensor::execute() const {
  Core& core = check_request(*this);
  // The buffers take turns. The checks have made sure that one is free.
  Buffer* buffer = nullptr;
  do {
    buffer = queue->buffers[queue->next_buffer++ % queue->buffers.size()];
  } while (buffer->state != Buffer::State::free);
  ++buffer->generation;
  if (core.enforces(Rule::fresh_buffers) && core.has(buffer->memory)) {
    core.discard(local_address_of(buffer->memory) + buffer->offset, buffer->size,
                 {Omission::Kind::new_buffer, at});
  } else {
    buffer->is_untouched = true;
  }
  return take(core, *buffer, queue->producer, at);
}

void request::EnQue::execute() const {
  const Core& core = check_request(*this);
  if (queue->queued.size() == queue->depth) queue->queued.pop_front();  // As the device does.
  give_up(core, *tensor.buffer, Buffer::State::queued,
          producer != nullptr ? *producer : queue->producer, at);
  queue->queued.push_back(tensor.buffer);
}

Local request::DeQue::execute() const {
  Core& core = check_request(*this);
  Buffer& buffer = *queue->queued.front();
  queue->queued.pop_front();
  return take(core, buffer, consumer != nullptr ? *consumer : queue->consumer, at);
}

void request::FreeTensor::execute() const {
  const Core& core = check_request(*this);
  give_up(core, *tensor.buffer, Buffer::State::free, queue->consumer, at);
}

request::TQueCounts::Counts request::TQueCounts::execute() const {
  check_request(*this);
  const auto idle = std::ranges::count(queue->buffers, Buffer::State::free, &Buffer::state);
  return {static_cast<int>(queue->queued.size()), static_cast<int>(queue->depth),
          static_cast<int>(idle)};
}

}  // namespace wavetile::sim
