// "queue misuse", and the other rules of a TPipe, its queues and the tensors that they give out.
#pragma once

#include "checks/findings.h"
#include "machine/events.h"

namespace wavetile::sim::checks {

class QueueMisuse {
 public:
  static void on(const Core& core, const request::TPipeInit& init) {
    // Published kernels declare a second TPipe only to copy the first into it.
    if (core.tpipe.exists && (core.enforces(Rule::one_tpipe) || core.tpipe.used_bytes() > 0))
      fault(core, init.at, "only one TPipe may exist at a time");
  }
  static void on(const Core& core, const request::TPipeReset& /*reset*/) { require_freed(core); }
  static void on(const Core& core, const event::KernelEnded& /*end*/) { require_freed(core); }

  static void on(const Core& core, const request::TQueInitBuffer& init) {
    std::size_t at_position = init.buffers;
    for (const Queue& other : core.tpipe.queues) {
      if (other.producer == init.producer && other.consumer == init.consumer && !other.is_retired())
        at_position += other.buffers.size();
    }
    if (init.buffers == 0 ||
        (at_position > event_ids && core.enforces(Rule::buffers_per_position))) {
      fault(core, init.at, "out of range: the queues of one position must have from 1 to ",
            event_ids, " buffers, and would have ", at_position);
    }
  }
  static void on(const Core& core, const event::BufferAdded& buffer) {
    if (buffer.size == 0 && core.enforces(Rule::no_empty_buffer))
      fault(core, buffer.at, "out of range: a buffer must not be empty");
  }

  static void on(const Core& core, const request::AllocTensor& alloc) {
    const std::vector<Buffer*>& buffers = initialised(core, alloc.queue, alloc.at).buffers;
    if (std::ranges::count(buffers, Buffer::State::free, &Buffer::state) == 0)
      fault(core, alloc.at, "deadlock: all ", buffers.size(), " buffers of the queue are in use");
  }
  static void on(const Core& core, const request::EnQue& enque) {
    const Queue& queue = initialised(core, enque.queue, enque.at);
    if (queue.queued.size() == queue.depth && core.enforces(Rule::queue_depth)) {
      report(core, Check::queue_misuse, enque.at,
             "queue misuse: the queue already holds its depth of ", queue.depth);
    }
    require_held(core, queue, enque.tensor, Buffer::State::queued, enque.at);
  }
  static void on(const Core& core, const request::DeQue& deque) {
    if (initialised(core, deque.queue, deque.at).queued.empty())
      fault(core, deque.at, "deadlock: the queue is empty");
  }
  static void on(const Core& core, const request::FreeTensor& release) {
    require_held(core, initialised(core, release.queue, release.at), release.tensor,
                 Buffer::State::free, release.at);
  }
  static void on(const Core& core, const request::TQueCounts& counts) {
    initialised(core, counts.queue, counts.at);
  }

  static void on(const Core& core, const event::LocalAccess& access) {
    const Buffer* buffer = access.tensor.buffer;
    if (buffer == nullptr) {
      fault(core, access.by.at,
            "the LocalTensor has no buffer; call InitBuffer and get it from there");
    }
    if (core.enforces(Rule::tensor_ownership) && !buffer->is_held_as(access.tensor)) {
      report(core, Check::queue_misuse, access.by.at,
             "queue misuse: the tensor's buffer was handed on by ", buffer->last_change);
    }
  }

 private:
  static const Queue& initialised(const Core& core, const Queue* queue, const Instruction& at) {
    if (queue == nullptr || queue->is_retired())
      fault(core, at, "queue misuse: InitBuffer was not called for this queue");
    return *queue;
  }

  /// Checks a tensor that the kernel gives to `queue`, which will put its buffer in `next_state`.
  static void require_held(const Core& core, const Queue& queue, const Local& tensor,
                           Buffer::State next_state, const Instruction& at) {
    const Buffer* buffer = tensor.buffer;
    if (buffer == nullptr || buffer->queue == nullptr ||
        (buffer->queue != &queue && core.enforces(Rule::own_queue)))
      fault(core, at, "queue misuse: the tensor does not come from this queue");
    if (core.enforces(Rule::tensor_ownership) ? !buffer->is_held_as(tensor)
                                              : buffer->state == next_state) {
      report(core, Check::queue_misuse, at,
             "queue misuse: the tensor's buffer was already handed on by ", buffer->last_change);
    }
  }

  static void require_freed(const Core& core) {
    if (!core.enforces(Rule::tensors_are_freed)) return;
    for (const Buffer& buffer : core.tpipe.buffers) {
      if (!buffer.awaits_free_tensor()) continue;
      report(core, Check::queue_misuse, buffer.last_change,
             "queue misuse: this tensor is never freed");
    }
  }
};

}  // namespace wavetile::sim::checks
