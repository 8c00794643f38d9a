// Buffers, and the queues and flags that order the pipes.
#include "machine/core.h"

namespace wavetile::sim {
namespace {

constexpr std::ptrdiff_t max_buffers = 64;
// Each buffer of a position needs one of the eight event ids.
constexpr std::int32_t event_ids = 8;

void claim_up_to(Core& core, std::uint64_t end, std::uint64_t capacity, const Instruction& at) {
  if (core.grid.type == KernelType::cube_only) core.fault(at, "UB overflow: a cube core has no UB");
  if (end > capacity)
    core.fault(at, "UB overflow: the buffers need ", end, " bytes, and there are ", capacity);
  if (!core.recorder) return;
  std::uint64_t& most = core.recorder->core.unified_buffer_used;
  most = std::max(most, end);
}

Buffer& carve(Core& core, Queue* queue, std::uint32_t bytes, Pool* pool, const Instruction& at) {
  const std::uint64_t size = whole_units(bytes);
  const bool is_pedantic = core.grid.settings.is_pedantic;
  if (size == 0 && is_pedantic) core.fault(at, "out of range: a buffer must not be empty");
  std::uint64_t& used = pool != nullptr ? pool->used : core.unified_buffer_used;
  const std::uint64_t begin = (pool != nullptr ? pool->begin : 0) + used;
  if (pool != nullptr && used + size > pool->size)
    core.fault(at, "UB overflow: the pool's buffers need ", used + size, " bytes, and it has ",
               pool->size);
  // Only Matmul uses the bytes that the system keeps.
  claim_up_to(core, begin + size,
              is_pedantic || core.has_matmul ? unified_buffer_bytes : whole_unified_buffer_bytes,
              at);
  const auto is_live = [](const Buffer& each) { return each.state != Buffer::State::retired; };
  if (pool == nullptr && std::ranges::count_if(core.buffers, is_live) >= max_buffers) {
    core.fault(at, "out of range: a kernel has at most ", max_buffers, " buffers");
  }
  const auto state = queue != nullptr ? Buffer::State::free : Buffer::State::held;
  core.buffers.push_back({begin, size, queue, state, at});
  if (pool == nullptr) core.make_fresh(begin, size, at);
  used += size;
  return core.buffers.back();
}

Local tensor_of(Buffer& buffer) { return {&buffer, buffer.lease, buffer.offset, buffer.size}; }

Queue& initialised(const Core& core, Queue* queue, const Instruction& at) {
  if (queue == nullptr || queue->is_retired()) {
    core.fault(at, "queue misuse: InitBuffer was not called for this queue");
  }
  return *queue;
}

/// Passes a held buffer on, with a signal for when `pipe` is done with it.
Buffer& hand_on(Core& core, const Queue& queue, const Local& tensor, Buffer::State state, Pipe pipe,
                const Instruction& at) {
  Buffer* buffer = tensor.buffer;
  const bool is_pedantic = core.grid.settings.is_pedantic;
  if (buffer == nullptr || buffer->queue == nullptr || (buffer->queue != &queue && is_pedantic)) {
    core.fault(at, "queue misuse: the tensor does not come from this queue");
  }
  if (is_pedantic ? buffer->state != Buffer::State::held || buffer->lease != tensor.lease
                  : buffer->state == state) {
    core.complain(Check::queue_misuse, at,
                  "queue misuse: the tensor's buffer was already handed on by ",
                  buffer->last_change);
  }
  buffer->state = state;
  buffer->last_change = at;
  buffer->signal = core.ordering.signal(pipe);
  return *buffer;
}

Local take(Core& core, Buffer& buffer, Pipe waiting_pipe, const Instruction& at) {
  core.ordering.wait(waiting_pipe, buffer.signal);
  buffer.state = Buffer::State::held;
  buffer.last_change = at;
  return tensor_of(buffer);
}

void retire(Buffer& buffer, const Instruction& at) {
  buffer.state = Buffer::State::retired;
  buffer.last_change = at;
}

void retire_free_buffers(Core& core, const Instruction& at) {
  for (Buffer& buffer : core.buffers) {
    if (!buffer.is_in_flight() || !core.grid.settings.is_pedantic) retire(buffer, at);
  }
  core.unified_buffer_used = 0;
}

void check_event_id(const Core& core, std::int32_t id, const Instruction& at) {
  if (id < 0 || id >= event_ids) {
    core.fault(at, "out of range: the event id is ", id, "; it must be from 0 to ", event_ids - 1);
  }
}

}  // namespace

void open_pipe(const Instruction& at) {
  Core& core = Core::current();
  // Kernels declare a second only to copy the first into it.
  if (core.has_pipe && (core.grid.settings.is_pedantic || core.unified_buffer_used > 0))
    core.fault(at, "only one TPipe may exist at a time");
  core.has_pipe = true;
}

void reset_pipe(const Instruction& at) {
  Core& core = Core::current();
  core.require_queues_empty();
  // It waits for the flags that freeing each buffer set.
  for (const Buffer& buffer : core.buffers) {
    if (buffer.state == Buffer::State::free && !core.grid.settings.is_pedantic)
      core.ordering.wait(buffer.queue->producer, buffer.signal);
  }
  retire_free_buffers(core, at);
}

void close_pipe() noexcept {
  Core& core = Core::current();
  core.has_pipe = false;
  retire_free_buffers(core, {"the end of the TPipe", Site()});
  core.ordering.drain_all();
}

Queue* make_queue(Pipe producer, Pipe consumer, int depth, std::uint32_t buffers,
                  std::uint32_t bytes, Pool* pool, const Instruction& at) {
  Core& core = Core::current();
  std::size_t at_position = buffers;
  for (const Queue& other : core.queues) {
    if (other.producer == producer && !other.is_retired()) at_position += other.buffers.size();
  }
  if (buffers == 0 || (at_position > event_ids && core.grid.settings.is_pedantic)) {
    core.fault(at, "out of range: the queues of one position must have from 1 to ", event_ids,
               " buffers, and would have ", at_position);
  }
  Queue& queue =
      core.queues.emplace_back(Queue{producer, consumer, static_cast<std::size_t>(depth)});
  while (queue.buffers.size() < buffers) {
    Buffer& buffer = *queue.buffers.emplace_back(&carve(core, &queue, bytes, pool, at));
    if (buffers > 1) buffer.ordinal = static_cast<std::uint8_t>(queue.buffers.size());
  }
  return &queue;
}

Local make_buffer(std::uint32_t bytes, Pool* pool, const Instruction& at) {
  return tensor_of(carve(Core::current(), nullptr, bytes, pool, at));
}

Local part_of(Local buffer, std::uint64_t offset, std::uint64_t bytes, const Instruction& at) {
  const Core& core = Core::current();
  if (offset + bytes > buffer.size && core.grid.settings.is_pedantic)
    core.complain(Check::out_of_bounds, at, "out of bounds: the TBuf is too small");
  buffer.offset += offset;
  buffer.size = bytes;
  return buffer;
}

void reset_pool(Pool& pool, const Instruction& at) {
  Core& core = Core::current();
  for (Buffer& buffer : core.buffers) {
    const bool is_inside = pool.begin <= buffer.offset && buffer.offset < pool.begin + pool.used;
    if (is_inside && buffer.queue != nullptr) retire(buffer, at);
  }
  pool.used = 0;
  core.ordering.drain_all();
}

Local spare_buffer(const Instruction& at) {
  Core& core = Core::current();
  // It stops short of what Select keeps.
  constexpr std::uint64_t limit = std::uint64_t{184} * 1024;
  require(core.unified_buffer_used < limit, "UB overflow: the buffers leave nothing spare", at);
  Local rest = core.part_of_unified_buffer(core.unified_buffer_used, Type::uint8);
  rest.size = limit - rest.offset;
  return rest;
}

Local place(std::uint64_t address, std::uint64_t bytes, const Instruction& at) {
  Core& core = Core::current();
  claim_up_to(core, address + bytes, whole_unified_buffer_bytes, at);
  core.placed.size = std::max(core.placed.size, address + bytes);
  return {&core.placed, 0, address, bytes};
}

void* place_array(const void* declaration, std::uint64_t bytes, const Instruction& at) {
  Core& core = Core::current();
  const auto found = core.arrays.try_emplace(declaration, whole_units(core.placed.size)).first;
  return expose(place(found->second, bytes, at), 0);
}

Local allocate(Queue* queue, const Instruction& at) {
  Core& core = Core::current();
  Queue& from = initialised(core, queue, at);
  for (std::size_t tried = 0; tried < from.buffers.size(); ++tried) {
    Buffer& buffer = *from.buffers[from.next_buffer++ % from.buffers.size()];
    if (buffer.state != Buffer::State::free) continue;
    ++buffer.lease;
    if (core.grid.settings.is_pedantic) core.make_fresh(buffer.offset, buffer.size, at);
    return take(core, buffer, from.producer, at);
  }
  core.fault(at, "deadlock: all ", from.buffers.size(), " buffers of the queue are in use");
}

void enqueue(Queue* queue, const Local& tensor, const Instruction& at, const Pipe* producer) {
  Core& core = Core::current();
  Queue& to = initialised(core, queue, at);
  if (to.queued.size() == to.depth) {
    if (core.grid.settings.is_pedantic)
      core.complain(Check::queue_misuse, at, "queue misuse: the queue already holds its depth of ",
                    to.depth);
    to.queued.pop_front();  // The device writes over it.
  }
  to.queued.push_back(&hand_on(core, to, tensor, Buffer::State::queued,
                               producer != nullptr ? *producer : to.producer, at));
}

Local dequeue(Queue* queue, const Instruction& at, const Pipe* consumer) {
  Core& core = Core::current();
  Queue& from = initialised(core, queue, at);
  if (from.queued.empty()) core.fault(at, "deadlock: the queue is empty");
  Buffer& buffer = *from.queued.front();
  from.queued.pop_front();
  return take(core, buffer, consumer != nullptr ? *consumer : from.consumer, at);
}

QueueState state_of(Queue* queue, const Instruction& at) {
  const Queue& asked = initialised(Core::current(), queue, at);
  const auto idle = std::ranges::count(asked.buffers, Buffer::State::free, &Buffer::state);
  return {static_cast<int>(asked.queued.size()), static_cast<int>(asked.depth),
          static_cast<int>(idle)};
}

void release(Queue* queue, const Local& tensor, const Instruction& at) {
  Core& core = Core::current();
  const Queue& to = initialised(core, queue, at);
  hand_on(core, to, tensor, Buffer::State::free, to.consumer, at);
}

std::int32_t free_event_id(Pipe from, Pipe to, bool takes, const Instruction& at) {
  Core& core = Core::current();
  std::int32_t id = 0;
  while (core.taken_event_ids.contains({from, to, id})) ++id;
  check_event_id(core, id, at);
  if (takes) core.taken_event_ids.emplace(from, to, id);
  return id;
}

void release_event_id(Pipe from, Pipe to, std::int32_t id) {
  Core::current().taken_event_ids.erase({from, to, id});
}

void raise_flag(Pipe from, Pipe to, std::int32_t id, const Instruction& at) {
  Core& core = Core::current();
  check_event_id(core, id, at);
  const auto [flag, is_new] =
      core.flags.try_emplace({from, to, id}, Flag{core.ordering.signal(from), at});
  if (!is_new)
    core.fault(at, "the flag is still set from ", flag->second.set_at, ", and is one bit");
}

void await_flag(Pipe from, Pipe to, std::int32_t id, const Instruction& at) {
  Core& core = Core::current();
  check_event_id(core, id, at);
  const auto flag = core.flags.extract({from, to, id});
  if (flag.empty())
    core.fault(at, "deadlock: nothing has set the event ", from, '_', to, " with id ", id);
  core.ordering.wait(to, flag.mapped().signal);
}

void order(Pipe from, Pipe to) {
  Ordering& ordering = Core::current().ordering;
  ordering.wait(to, ordering.signal(from));
}

void drain(Pipe pipe, const Instruction& at) {
  Core& core = Core::current();
  if (pipe == Pipe::scalar && core.grid.settings.is_pedantic)
    core.fault(at, "out of range: the scalar pipe has no barrier");
  core.ordering.drain(pipe);
}

void drain_all() { Core::current().ordering.drain_all(); }

}  // namespace wavetile::sim
