#pragma once

#include "ascendc/kernel/language.h"

inline namespace simulated_cann {
enum pipe_t : uint8_t { PIPE_S, PIPE_V, PIPE_MTE2, PIPE_MTE3, PIPE_ALL };  // As sim::Pipe.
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
  V_MTE2 = 0x12,
  V_MTE3 = 0x13,
  MTE2_S = 0x20,
  MTE2_V = 0x21,
  MTE2_MTE3 = 0x23,
  MTE3_S = 0x30,
  MTE3_V = 0x31,
  MTE3_MTE2 = 0x32,
};

constexpr sim::Pipe setter_of(HardEvent event) {
  return static_cast<sim::Pipe>(static_cast<int>(event) / 16);
}
constexpr sim::Pipe waiter_of(HardEvent event) {
  return static_cast<sim::Pipe>(static_cast<int>(event) % 16);
}

template <HardEvent Event>
void SetFlag(int32_t id, sim::Site site = sim::Site()) {
  sim::set_flag(setter_of(Event), waiter_of(Event), id, {"SetFlag", site});
}

template <HardEvent Event>
void WaitFlag(int32_t id, sim::Site site = sim::Site()) {
  sim::wait_flag(setter_of(Event), waiter_of(Event), id, {"WaitFlag", site});
}

template <pipe_t Which>
void PipeBarrier(sim::Site site = sim::Site()) {
  if constexpr (Which == PIPE_ALL) {
    sim::drain_all();
  } else {
    sim::drain(static_cast<sim::Pipe>(Which), {"PipeBarrier", site});
  }
}

template <bool VectorCoresOnly = true>
void SyncAll(sim::Site site = sim::Site()) {
  static_assert(VectorCoresOnly, "the simulated cube cores only serve Matmul");
  sim::sync_all({"SyncAll", site});
}

}  // namespace simulated
}  // namespace AscendC

// The older spelling.
#define pipe_barrier(pipe) ::AscendC::PipeBarrier<pipe>()
