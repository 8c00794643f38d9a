#pragma once

#include "ascendc/kernel/tensor.h"

inline namespace simulated_cann {
/// Before PIPE_ALL, these are in the order of sim::Pipe.
enum pipe_t : uint8_t {
  PIPE_S,
  PIPE_V,
  PIPE_MTE2,
  PIPE_MTE3,
  PIPE_MTE1,
  PIPE_M,
  PIPE_FIX,
  PIPE_ALL
};
enum event_t : uint8_t {
  EVENT_ID0,
  EVENT_ID1,
  EVENT_ID2,
  EVENT_ID3,
  EVENT_ID4,
  EVENT_ID5,
  EVENT_ID6,
  EVENT_ID7
};
}  // namespace simulated_cann

namespace AscendC {
inline namespace simulated {

/// The two hexadecimal digits are the pipe that sets and the pipe that waits.
enum class HardEvent : uint8_t {
  S_V = 0x01,
  S_MTE2 = 0x02,
  S_MTE3 = 0x03,
  V_S = 0x10,
  V_V = 0x11,
  V_MTE2 = 0x12,
  V_MTE3 = 0x13,
  MTE2_S = 0x20,
  MTE2_V = 0x21,
  MTE2_MTE2 = 0x22,
  MTE2_MTE3 = 0x23,
  MTE3_S = 0x30,
  MTE3_V = 0x31,
  MTE3_MTE2 = 0x32,
  MTE3_MTE3 = 0x33,
  // A cube core's.
  MTE2_MTE1 = 0x24,
  MTE2_M = 0x25,
  MTE2_FIX = 0x26,
  MTE3_MTE1 = 0x34,
  MTE1_MTE2 = 0x42,
  MTE1_MTE3 = 0x43,
  MTE1_M = 0x45,
  MTE1_FIX = 0x46,
  M_S = 0x50,
  M_MTE2 = 0x52,
  M_MTE1 = 0x54,
  M_FIX = 0x56,
  FIX_S = 0x60,
  FIX_MTE2 = 0x62,
  FIX_MTE3 = 0x63,
  FIX_MTE1 = 0x64,
  FIX_M = 0x65,
  FIX_FIX = 0x66,
  // An older chip's. No core here has both pipes.
  V_MTE1 = 0x14,
  V_M = 0x15,
  MTE1_V = 0x41,
  M_V = 0x51,
};

constexpr sim::Pipe setter_of(HardEvent event) {
  return static_cast<sim::Pipe>(static_cast<int>(event) / 16);
}
constexpr sim::Pipe waiter_of(HardEvent event) {
  return static_cast<sim::Pipe>(static_cast<int>(event) % 16);
}

template <HardEvent Event>
void SetFlag(int32_t id, sim::Site site = sim::Site()) {
  sim::request::SetFlag{setter_of(Event), waiter_of(Event), id, {"SetFlag", site}}.execute();
}

template <HardEvent Event>
void WaitFlag(int32_t id, sim::Site site = sim::Site()) {
  sim::request::WaitFlag{setter_of(Event), waiter_of(Event), id, {"WaitFlag", site}}.execute();
}

template <pipe_t Which>
void PipeBarrier(sim::Site site = sim::Site()) {
  if constexpr (Which == PIPE_ALL) {
    sim::request::PipeBarrierAll{}.execute();
  } else {
    sim::request::PipeBarrier{static_cast<sim::Pipe>(Which), {"PipeBarrier", site}}.execute();
  }
}

template <pipe_t From, pipe_t To>
struct TQueSync {
  static constexpr auto event = static_cast<HardEvent>(From * 16 + To);
  void SetFlag(int32_t id, sim::Site site = sim::Site()) { AscendC::SetFlag<event>(id, site); }
  void WaitFlag(int32_t id, sim::Site site = sim::Site()) { AscendC::WaitFlag<event>(id, site); }
};

enum class MemDsbT : uint8_t { ALL, DDR, UB, SEQ };

/// The scalar unit's own accesses are in order already.
template <MemDsbT>
void DataSyncBarrier() {}
// One launch ends before the next begins.
inline void SetNextTaskStart() {}
inline void WaitPreTaskEnd() {}

template <bool VectorCoresOnly = true>
void SyncAll(sim::Site site = sim::Site()) {
  sim::request::SyncAll{!VectorCoresOnly, {"SyncAll", site}}.execute();
}

template <uint8_t Mode, pipe_t Pipe>
void CrossCoreSetFlag(uint16_t id, sim::Site site = sim::Site()) {
  const auto pipe = Pipe < PIPE_ALL ? std::optional(static_cast<sim::Pipe>(Pipe)) : std::nullopt;
  sim::request::CrossCoreSetFlag{Mode, pipe, id, {"CrossCoreSetFlag", site}}.execute();
}

template <uint8_t Mode = 0, pipe_t = PIPE_S>
void CrossCoreWaitFlag(uint16_t id, sim::Site site = sim::Site()) {
  sim::request::CrossCoreWaitFlag{id, {"CrossCoreWaitFlag", site}}.execute();
}

// Their older names.
template <pipe_t Pipe>
void NotifyEvent(uint16_t id, sim::Site site = sim::Site()) {
  CrossCoreSetFlag<2, Pipe>(id, site);
}
inline void WaitEvent(uint16_t id, sim::Site site = sim::Site()) { CrossCoreWaitFlag(id, site); }

// The library keeps the state of these calls in their two tensors. The simulator keeps its own.
template <bool VectorCoresOnly = true>
void SyncAll(const GlobalTensor<int32_t>& /*gm*/, const LocalTensor<int32_t>& /*ub*/,
             int32_t usedCores = 0, sim::Site site = sim::Site()) {
  sim::request::SoftSyncAll{
      static_cast<uint32_t>(usedCores > 0 ? usedCores : GetBlockNum() * GetTaskRatio()),
      {"SyncAll", site}}
      .execute();
}

template <bool VectorCoresOnly = true>
void IBSet(const GlobalTensor<int32_t>& /*gm*/, const LocalTensor<int32_t>& /*ub*/, int32_t block,
           int32_t id, sim::Site site = sim::Site()) {
  sim::request::IBSet{static_cast<uint32_t>(block), static_cast<uint32_t>(id), {"IBSet", site}}
      .execute();
}

template <bool VectorCoresOnly = true>
void IBWait(const GlobalTensor<int32_t>& /*gm*/, const LocalTensor<int32_t>& /*ub*/, int32_t block,
            int32_t id, sim::Site site = sim::Site()) {
  sim::request::IBWait{static_cast<uint32_t>(block), static_cast<uint32_t>(id), {"IBWait", site}}
      .execute();
}

enum class PipeMode : uint8_t { MTE3_MODE };

/// Some cores arrive, and others wait for all of those.
template <PipeMode>
class GroupBarrier {
 public:
  GroupBarrier(uint8_t* workspace, uint32_t arriving, uint32_t waiting)
      : first_event_(static_cast<uint32_t>(reinterpret_cast<uintptr_t>(workspace) >> 8U) << 8U |
                     1U << 30U),
        arriving_(arriving),
        waiting_(waiting) {}

  void Arrive(uint32_t index, sim::Site site = sim::Site()) const {
    for (uint32_t to = 0; to < waiting_; ++to)
      sim::request::IBSet{index, first_event_ + to, {"GroupBarrier::Arrive", site}}.execute();
  }
  void Wait(uint32_t index, sim::Site site = sim::Site()) const {
    for (uint32_t from = 0; from < arriving_; ++from)
      sim::request::IBWait{from, first_event_ + index, {"GroupBarrier::Wait", site}}.execute();
  }

 private:
  uint32_t first_event_;  // Derived from the workspace's address, so each barrier has its own ids.
  uint32_t arriving_;
  uint32_t waiting_;
};

/// An id far above those that a kernel gives IBSet.
inline constexpr uint32_t simulated_turn_event = 1U << 16U;

inline void InitDetermineComputeWorkspace(const GlobalTensor<int32_t>& /*gm*/,
                                          const LocalTensor<int32_t>& /*ub*/) {}
inline void NotifyNextBlock(const GlobalTensor<int32_t>& /*gm*/, const LocalTensor<int32_t>& /*ub*/,
                            sim::Site site = sim::Site()) {
  sim::request::IBSet{sim::block_index(), simulated_turn_event, {"NotifyNextBlock", site}}
      .execute();
}
inline void WaitPreBlock(const GlobalTensor<int32_t>& /*gm*/, const LocalTensor<int32_t>& /*ub*/,
                         sim::Site site = sim::Site()) {
  PipeBarrier<PIPE_ALL>();
  if (sim::block_index() > 0)
    sim::request::IBWait{sim::block_index() - 1, simulated_turn_event, {"WaitPreBlock", site}}
        .execute();
}

}  // namespace simulated
}  // namespace AscendC

// The older spellings.
#define pipe_barrier(pipe) ::AscendC::PipeBarrier<pipe>()
#define set_flag(from, to, id) ::AscendC::TQueSync<from, to>().SetFlag(id)
#define wait_flag(from, to, id) ::AscendC::TQueSync<from, to>().WaitFlag(id)
