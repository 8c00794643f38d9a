#pragma once

#include <optional>

#include "ascendc/kernel/language.h"
#include "ascendc/kernel/sync.h"
#include "ascendc/kernel/tensor.h"

namespace AscendC {
inline namespace simulated {

/// The memory that a queue's buffers are in, the pipe that fills one, and the pipe that reads it.
struct SimulatedRoute {
  constexpr SimulatedRoute(TPosition source, TPosition destination)
      : memory(simulated_memory(GetPhyType(destination) == Hardware::GM ? source : destination)) {
    const Hardware from = GetPhyType(source);
    const Hardware to = GetPhyType(destination);
    using enum Hardware;
    using enum sim::Pipe;
    if (from == GM) {
      consumer = to == UB ? vector : to == L1 ? mte1 : cube;
    } else if (from == UB) {
      producer = to == GM ? vector : to == L1 ? mte3 : mte2;
      consumer = to == L1 ? mte1 : mte3;
    } else if (from == L0C) {
      producer = cube;
      consumer = fixpipe;
    } else {
      producer = mte1;
      consumer = to == FIXBUF ? fixpipe : cube;
    }
  }

  sim::Memory memory;
  sim::Pipe producer = sim::Pipe::mte2;
  sim::Pipe consumer = sim::Pipe::vector;
};

/// Where the data of a queue at that position come from.
constexpr TPosition simulated_source(TPosition position) {
  const Hardware memory = GetPhyType(position);
  if (memory == Hardware::L1 || position == TPosition::VECIN) return TPosition::GM;
  return memory == Hardware::UB || memory == Hardware::L0C ? position : TPosition::A1;
}

/// If both positions are in UB, the queue orders a copy in before a copy out, with no computing
/// between them. With a depth of 0, the caller keeps its tensors itself.
template <TPosition Source, TPosition Destination, int32_t Depth, auto Mask = 0>
class TQueBind {
 public:
  template <class T>
  LocalTensor<T> AllocTensor(sim::Site site = sim::Site()) {
    return LocalTensor<T>(sim::request::AllocTensor{queue_, {"AllocTensor", site}}.execute());
  }
  template <class T>
  void AllocTensor(LocalTensor<T>& tensor, sim::Site site = sim::Site()) {
    tensor = AllocTensor<T>(site);
  }
  template <class T>
  bool EnQue(const LocalTensor<T>& tensor, sim::Site site = sim::Site()) {
    sim::request::EnQue{queue_, tensor.simulated(), {"EnQue", site}}.execute();
    return true;
  }
  template <TPosition From, TPosition To, class T>
  bool EnQue(const LocalTensor<T>& tensor, sim::Site site = sim::Site()) {
    const sim::Pipe producer = SimulatedRoute(From, To).producer;
    sim::request::EnQue{queue_, tensor.simulated(), {"EnQue", site}, &producer}.execute();
    return true;
  }
  template <class T>
  LocalTensor<T> DeQue(sim::Site site = sim::Site()) {
    return LocalTensor<T>(sim::request::DeQue{queue_, {"DeQue", site}}.execute());
  }
  void DeQue(sim::Site site = sim::Site()) { DeQue<uint8_t>(site); }
  template <class T>
  void DeQue(LocalTensor<T>& tensor, sim::Site site = sim::Site()) {
    tensor = DeQue<T>(site);
  }
  template <TPosition From, TPosition To, class T>
  LocalTensor<T> DeQue(sim::Site site = sim::Site()) {
    const sim::Pipe consumer = SimulatedRoute(From, To).consumer;
    return LocalTensor<T>(sim::request::DeQue{queue_, {"DeQue", site}, &consumer}.execute());
  }
  template <class T>
  void FreeTensor(LocalTensor<T>& tensor, sim::Site site = sim::Site()) {
    sim::request::FreeTensor{queue_, tensor.simulated(), {"FreeTensor", site}}.execute();
  }
  void FreeAllEvent() {}

  int32_t GetTensorCountInQue(sim::Site site = sim::Site()) { return counts(site).queued; }
  bool HasTensorInQue(sim::Site site = sim::Site()) { return counts(site).queued > 0; }
  bool VacantInQue(sim::Site site = sim::Site()) {
    return counts(site).queued < counts(site).depth;
  }
  bool HasIdleBuffer(sim::Site site = sim::Site()) { return counts(site).idle > 0; }

 private:
  friend class BufferSource;
  sim::request::TQueCounts::Counts counts(sim::Site site) {
    return sim::request::TQueCounts{queue_, {"TQue", site}}.execute();
  }

  sim::Queue* queue_ = nullptr;
};

/// The manual has no queue at VECCALC. The library treats one as going from VECIN to VECOUT.
template <TPosition Position, int32_t Depth, auto Mask = 0>
class TQue
    : public TQueBind<simulated_source(Position),
                      Position == TPosition::VECOUT || Position == TPosition::CO1 ? TPosition::GM
                                                                                  : Position,
                      Depth, Mask> {};

/// L1 that a vector core fills for its Matmul, from GM or from UB.
template <TPosition Source, int32_t Depth = 1, auto Mask = 0>
using TSCM = TQueBind<Source, TPosition::TSCM, Depth, Mask>;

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
    return LocalTensor<T>(sim::request::GetWithOffset{
        bytes_,
        offsetBytes,
        simulated_bytes<T>(count),
        {"TBuf::Get", site}}.execute());
  }

  TBuffAddr GetBufferAddr(TBufHandle handle) const {
    return {static_cast<uint32_t>(bytes_.size), static_cast<uint32_t>(bytes_.offset), handle,
            static_cast<uint8_t>(Position)};
  }

  // These let a TBuf be used in place of a queue.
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
    constexpr SimulatedRoute route(Source, Destination);
    queue.queue_ = sim::request::TQueInitBuffer{route.memory,   route.producer,
                                                route.consumer, Depth > 0 ? Depth : buffers,
                                                buffers,        bytes,
                                                pool(),         {"InitBuffer", site}}
                       .execute();
    return true;
  }
  template <TPosition Position>
  bool InitBuffer(TBuf<Position>& buffer, uint32_t bytes, sim::Site site = sim::Site()) {
    buffer.bytes_ = sim::request::TBufInitBuffer{
        simulated_memory(Position),
        bytes,
        pool(),
        {"InitBuffer",
         site}}.execute();
    return true;
  }
  bool InitBufPool(BufferSource& part, uint32_t bytes, sim::Site site = sim::Site()) {
    const sim::Local room =
        sim::request::TBufInitBuffer{part.memory_, bytes, pool(), {"InitBufPool", site}}.execute();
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
  sim::Memory memory_ = sim::Memory::ub;  ///< Of the pool.
};

/// Part of a memory, which one stage of a kernel can cut up in its own way.
template <TPosition Position, uint32_t BufferCount = 4>
class TBufPool : public BufferSource {
 public:
  TBufPool() {
    pool_.emplace();
    memory_ = simulated_memory(Position);
  }
  void Reset(sim::Site site = sim::Site()) {
    sim::request::TBufPoolReset{memory_, *pool_, {"TBufPool::Reset", site}}.execute();
  }
};

using TEventID = int8_t;
inline constexpr TEventID INVALID_TEVENTID = -1;

class TPipe : public BufferSource {
 public:
  explicit TPipe(sim::Site site = sim::Site()) {
    InitSocState();
    Init(site);
  }
  ~TPipe() { Destroy(); }
  /// A copy gives out the same buffers, and leaves them to the original.
  TPipe(const TPipe&) = default;
  // NOLINTNEXTLINE(bugprone-unhandled-self-assignment)
  TPipe& operator=(const TPipe& /*other*/) { return *this; }

  /// Frees every buffer, so that the next stage of a kernel has all of UB.
  // NOLINTNEXTLINE(readability-convert-member-functions-to-static): the vendor's signature.
  void Reset(sim::Site site = sim::Site()) {
    sim::request::TPipeReset{{"TPipe::Reset", site}}.execute();
  }

  void Init(sim::Site site = sim::Site()) {
    if (current != this) sim::request::TPipeInit{{"TPipe", site}}.execute();
    if (current == nullptr) current = this;
  }
  /// Another TPipe may then be made.
  void Destroy() {
    if (current != this) return;
    sim::request::TPipeDestroy{}.execute();
    current = nullptr;
  }

  // NOLINTBEGIN(readability-convert-member-functions-to-static): the vendor's signatures.
  /// Unlike AllocEventID, it leaves the id free.
  TEventID FetchEventID(HardEvent event, sim::Site site = sim::Site()) {
    return static_cast<TEventID>(sim::request::FetchEventID{
        setter_of(event),
        waiter_of(event),
        false,
        {"FetchEventID", site}}.execute());
  }
  template <HardEvent Event>
  TEventID FetchEventID(sim::Site site = sim::Site()) {
    return FetchEventID(Event, site);
  }
  template <HardEvent Event>
  TEventID AllocEventID(sim::Site site = sim::Site()) {
    return static_cast<TEventID>(sim::request::FetchEventID{
        setter_of(Event),
        waiter_of(Event),
        true,
        {"AllocEventID", site}}.execute());
  }
  template <HardEvent Event>
  void ReleaseEventID(TEventID id) {
    sim::request::ReleaseEventID{setter_of(Event), waiter_of(Event), id}.execute();
  }
  // NOLINTEND(readability-convert-member-functions-to-static)

  /// Each simulated core is a thread.
  static inline thread_local TPipe* current = nullptr;
};

inline TPipe* GetTPipePtr() { return TPipe::current; }

template <class T, TPosition>
bool PopStackBuffer(LocalTensor<T>& rest, sim::Site site = sim::Site()) {
  rest = LocalTensor<T>(sim::request::PopStackBuffer{{"PopStackBuffer", site}}.execute());
  return true;
}

}  // namespace simulated
}  // namespace AscendC

using AscendC::GetTPipePtr;  // NOLINT(misc-unused-using-decls): the vendor has it outside too.
