#pragma once

#include "ascendc/kernel/sync.h"
#include "ascendc/kernel/tensor.h"

namespace AscendC {
inline namespace simulated {

/// From VECIN to VECOUT, it orders a copy in against a copy out, with no computing between.
template <TPosition Source, TPosition Destination, int32_t Depth>
class TQueBind {
  static_assert(Depth > 0 && ((Source == TPosition::GM && Destination == TPosition::VECIN) ||
                              (Source == TPosition::VECOUT && Destination == TPosition::GM) ||
                              (Source == TPosition::VECIN && Destination == TPosition::VECOUT)),
                "the simulator has queues at VECIN and VECOUT; use a TBuf for VECCALC");

 public:
  template <class T>
  LocalTensor<T> AllocTensor(sim::Site site = sim::Site()) {
    return LocalTensor<T>(sim::allocate(queue_, {"AllocTensor", site}));
  }
  template <class T>
  bool EnQue(const LocalTensor<T>& tensor, sim::Site site = sim::Site()) {
    sim::enqueue(queue_, tensor.simulated(), {"EnQue", site});
    return true;
  }
  template <class T>
  LocalTensor<T> DeQue(sim::Site site = sim::Site()) {
    return LocalTensor<T>(sim::dequeue(queue_, {"DeQue", site}));
  }
  template <class T>
  void FreeTensor(LocalTensor<T>& tensor, sim::Site site = sim::Site()) {
    sim::release(queue_, tensor.simulated(), {"FreeTensor", site});
  }

 private:
  friend class TPipe;
  sim::Queue* queue_ = nullptr;
};

template <TPosition Position, int32_t Depth>
class TQue : public TQueBind<Position == TPosition::VECIN ? TPosition::GM : Position,
                             Position == TPosition::VECIN ? Position : TPosition::GM, Depth> {};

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
    sim::Local part = bytes_;
    part.offset += offsetBytes;
    part.size = count * sizeof(T);
    sim::require(offsetBytes + part.size <= bytes_.size, "out of bounds: the TBuf is too small",
                 {"TBuf::Get", site});
    return LocalTensor<T>(part);
  }

 private:
  friend class TPipe;
  sim::Local bytes_;
};

using TEventID = int8_t;

class TPipe {
 public:
  explicit TPipe(sim::Site site = sim::Site()) {
    sim::open_pipe({"TPipe", site});
    current = this;
  }
  ~TPipe() {
    sim::close_pipe();
    current = nullptr;
  }
  TPipe(const TPipe&) = delete;
  TPipe& operator=(const TPipe&) = delete;

  /// Frees every buffer, so that the next stage of a kernel has all of UB.
  // NOLINTNEXTLINE(readability-convert-member-functions-to-static): the vendor's signature.
  void Reset(sim::Site site = sim::Site()) { sim::reset_pipe({"TPipe::Reset", site}); }

  template <TPosition Source, TPosition Destination, int32_t Depth>
  bool InitBuffer(TQueBind<Source, Destination, Depth>& queue, uint8_t buffers, uint32_t bytes,
                  sim::Site site = sim::Site()) {
    queue.queue_ =
        sim::make_queue(Source == TPosition::VECOUT ? sim::Pipe::vector : sim::Pipe::mte2,
                        Destination == TPosition::VECIN ? sim::Pipe::vector : sim::Pipe::mte3,
                        Depth, buffers, bytes, {"InitBuffer", site});
    return true;
  }
  template <TPosition Position>
  bool InitBuffer(TBuf<Position>& buffer, uint32_t bytes, sim::Site site = sim::Site()) {
    buffer.bytes_ = sim::make_buffer(bytes, {"InitBuffer", site});
    return true;
  }

  // NOLINTBEGIN(readability-convert-member-functions-to-static): the vendor's signatures.
  /// Unlike AllocEventID, it leaves the id free.
  TEventID FetchEventID(HardEvent event, sim::Site site = sim::Site()) {
    return static_cast<TEventID>(
        sim::free_event_id(setter_of(event), waiter_of(event), false, {"FetchEventID", site}));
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

}  // namespace simulated
}  // namespace AscendC
