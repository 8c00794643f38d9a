#pragma once

#include <optional>

#include "ascendc/kernel/sync.h"
#include "ascendc/kernel/tensor.h"

namespace AscendC {
inline namespace simulated {

/// The pipe that fills a buffer going from one position to another, and the pipe that reads it.
constexpr sim::Pipe simulated_producer(TPosition source, TPosition destination) {
  return source != TPosition::GM && destination == TPosition::GM ? sim::Pipe::vector
                                                                 : sim::Pipe::mte2;
}
constexpr sim::Pipe simulated_consumer(TPosition source) {
  return source == TPosition::GM ? sim::Pipe::vector : sim::Pipe::mte3;
}

/// Between two positions in UB, it orders a copy in against a copy out, with no computing between.
/// With a depth of 0, the caller keeps its tensors itself.
template <TPosition Source, TPosition Destination, int32_t Depth, auto Mask = 0>
class TQueBind {
 public:
  template <class T>
  LocalTensor<T> AllocTensor(sim::Site site = sim::Site()) {
    return LocalTensor<T>(sim::allocate(queue_, {"AllocTensor", site}));
  }
  template <class T>
  void AllocTensor(LocalTensor<T>& tensor, sim::Site site = sim::Site()) {
    tensor = AllocTensor<T>(site);
  }
  template <class T>
  bool EnQue(const LocalTensor<T>& tensor, sim::Site site = sim::Site()) {
    sim::enqueue(queue_, tensor.simulated(), {"EnQue", site});
    return true;
  }
  template <TPosition From, TPosition To, class T>
  bool EnQue(const LocalTensor<T>& tensor, sim::Site site = sim::Site()) {
    const sim::Pipe producer = simulated_producer(From, To);
    sim::enqueue(queue_, tensor.simulated(), {"EnQue", site}, &producer);
    return true;
  }
  template <class T>
  LocalTensor<T> DeQue(sim::Site site = sim::Site()) {
    return LocalTensor<T>(sim::dequeue(queue_, {"DeQue", site}));
  }
  void DeQue(sim::Site site = sim::Site()) { DeQue<uint8_t>(site); }
  template <class T>
  void DeQue(LocalTensor<T>& tensor, sim::Site site = sim::Site()) {
    tensor = DeQue<T>(site);
  }
  template <TPosition From, TPosition To, class T>
  LocalTensor<T> DeQue(sim::Site site = sim::Site()) {
    const sim::Pipe consumer = simulated_consumer(From);
    return LocalTensor<T>(sim::dequeue(queue_, {"DeQue", site}, &consumer));
  }
  template <class T>
  void FreeTensor(LocalTensor<T>& tensor, sim::Site site = sim::Site()) {
    sim::release(queue_, tensor.simulated(), {"FreeTensor", site});
  }
  void FreeAllEvent() {}

  int32_t GetTensorCountInQue(sim::Site site = sim::Site()) { return state(site).queued; }
  bool HasTensorInQue(sim::Site site = sim::Site()) { return state(site).queued > 0; }
  bool VacantInQue(sim::Site site = sim::Site()) { return state(site).queued < state(site).depth; }
  bool HasIdleBuffer(sim::Site site = sim::Site()) { return state(site).idle > 0; }

 private:
  friend class BufferSource;
  sim::QueueState state(sim::Site site) { return sim::state_of(queue_, {"TQue", site}); }

  sim::Queue* queue_ = nullptr;
};

/// The manual has no queue at VECCALC. The library takes one as from VECIN to VECOUT.
template <TPosition Position, int32_t Depth, auto Mask = 0>
class TQue
    : public TQueBind<Position == TPosition::VECIN ? TPosition::GM : Position,
                      Position == TPosition::VECOUT ? TPosition::GM : Position, Depth, Mask> {};

/// Scratch, which synchronises nothing.
template <TPosition Position = TPosition::VECCALC>
class TBuf {
 public:
  template <class T>
  LocalTensor<T> Get() {
    return LocalTensor<T>(bytes_);
  }
  template <class T>
  LocalTensor<T> Get(uint32_t count, sim::Site site = sim::Site()) {
    return GetWithOffset<T>(count, 0, site);
  }
  template <class T>
  LocalTensor<T> GetWithOffset(uint32_t count, uint32_t offsetBytes, sim::Site site = sim::Site()) {
    return LocalTensor<T>(
        sim::part_of(bytes_, offsetBytes, simulated_bytes<T>(count), {"TBuf::Get", site}));
  }

  // So that it can stand where a queue would.
  template <class T>
  LocalTensor<T> AllocTensor() {
    return Get<T>();
  }
  template <class T>
  LocalTensor<T> DeQue() {
    return Get<T>();
  }
  template <class T>
  void EnQue(const LocalTensor<T>& /*tensor*/) {}
  template <class T>
  void FreeTensor(LocalTensor<T>& /*tensor*/) {}

 private:
  friend class BufferSource;
  sim::Local bytes_;
};

/// What a TPipe and a TBufPool share.
class BufferSource {
 public:
  template <TPosition Source, TPosition Destination, int32_t Depth, auto Mask>
  bool InitBuffer(TQueBind<Source, Destination, Depth, Mask>& queue, uint8_t buffers,
                  uint32_t bytes, sim::Site site = sim::Site()) {
    queue.queue_ =
        sim::make_queue(simulated_producer(Source, Destination), simulated_consumer(Source),
                        Depth > 0 ? Depth : buffers, buffers, bytes, pool(), {"InitBuffer", site});
    return true;
  }
  template <TPosition Position>
  bool InitBuffer(TBuf<Position>& buffer, uint32_t bytes, sim::Site site = sim::Site()) {
    buffer.bytes_ = sim::make_buffer(bytes, pool(), {"InitBuffer", site});
    return true;
  }
  bool InitBufPool(BufferSource& part, uint32_t bytes, sim::Site site = sim::Site()) {
    const sim::Local room = sim::make_buffer(bytes, pool(), {"InitBufPool", site});
    part.pool_ = {room.offset, room.size};
    return true;
  }
  /// The new pool lies over `shared`.
  static bool InitBufPool(BufferSource& part, uint32_t bytes, const BufferSource& shared,
                          sim::Site site = sim::Site()) {
    sim::require(shared.pool_ && bytes <= shared.pool_->size,
                 "UB overflow: the shared pool is smaller", {"InitBufPool", site});
    part.pool_ = {shared.pool_->begin, AlignUp(bytes, ONE_BLK_SIZE)};
    return true;
  }

 protected:
  sim::Pool* pool() { return pool_ ? &*pool_ : nullptr; }

  std::optional<sim::Pool> pool_;
};

/// Part of UB, which one stage of a kernel can cut up in its own way.
template <TPosition Position, uint32_t BufferCount = 4>
class TBufPool : public BufferSource {
 public:
  TBufPool() { pool_.emplace(); }
  void Reset(sim::Site site = sim::Site()) { sim::reset_pool(*pool_, {"TBufPool::Reset", site}); }
};

using TEventID = int8_t;

class TPipe : public BufferSource {
 public:
  explicit TPipe(sim::Site site = sim::Site()) { Init(site); }
  ~TPipe() { Destroy(); }
  /// A copy gives out the same buffers, and leaves them to the original.
  TPipe(const TPipe&) = default;
  // NOLINTNEXTLINE(bugprone-unhandled-self-assignment)
  TPipe& operator=(const TPipe& /*other*/) { return *this; }

  /// Frees every buffer, so that the next stage of a kernel has all of UB.
  // NOLINTNEXTLINE(readability-convert-member-functions-to-static): the vendor's signature.
  void Reset(sim::Site site = sim::Site()) { sim::reset_pipe({"TPipe::Reset", site}); }

  void Init(sim::Site site = sim::Site()) {
    if (current != this) sim::open_pipe({"TPipe", site});
    if (current == nullptr) current = this;
  }
  /// Another TPipe may then be made.
  void Destroy() {
    if (current != this) return;
    sim::close_pipe();
    current = nullptr;
  }

  // NOLINTBEGIN(readability-convert-member-functions-to-static): the vendor's signatures.
  /// Unlike AllocEventID, it leaves the id free.
  TEventID FetchEventID(HardEvent event, sim::Site site = sim::Site()) {
    return static_cast<TEventID>(
        sim::free_event_id(setter_of(event), waiter_of(event), false, {"FetchEventID", site}));
  }
  template <HardEvent Event>
  TEventID FetchEventID(sim::Site site = sim::Site()) {
    return FetchEventID(Event, site);
  }
  template <HardEvent Event>
  TEventID AllocEventID(sim::Site site = sim::Site()) {
    return static_cast<TEventID>(
        sim::free_event_id(setter_of(Event), waiter_of(Event), true, {"AllocEventID", site}));
  }
  template <HardEvent Event>
  void ReleaseEventID(TEventID id) {
    sim::release_event_id(setter_of(Event), waiter_of(Event), id);
  }
  // NOLINTEND(readability-convert-member-functions-to-static)

  /// Each simulated core is a thread.
  static inline thread_local TPipe* current = nullptr;
};

inline TPipe* GetTPipePtr() { return TPipe::current; }

template <class T, TPosition>
bool PopStackBuffer(LocalTensor<T>& rest, sim::Site site = sim::Site()) {
  rest = LocalTensor<T>(sim::spare_buffer({"PopStackBuffer", site}));
  return true;
}

}  // namespace simulated
}  // namespace AscendC

using AscendC::GetTPipePtr;  // NOLINT(misc-unused-using-decls): the vendor has it outside too.
