// "UB overflow", "L1 overflow" and so on: the buffers of a kernel outgrow a memory, or their pool.
#pragma once

#include "checks/findings.h"
#include "machine/events.h"

namespace wavetile::sim::checks {

class Capacity {
 public:
  static void on(const Core& core, const event::BufferAdded& buffer) {
    const auto& [memory, begin, size, pool, at] = buffer;
    if (pool != nullptr && pool->used + size > pool->size) {
      fault(core, at, memory, " overflow: the pool's buffers need ", pool->used + size,
            " bytes, and it has ", pool->size);
    }
    const bool system_keeps_bytes =
        memory == Memory::ub && (core.enforces(Rule::system_bytes) || core.has_matmul);
    require_fit(core, memory, begin + size,
                system_keeps_bytes ? unified_buffer_bytes : capacity_of(memory), at);
    const auto is_live = [](const Buffer& each) { return each.state != Buffer::State::retired; };
    if (pool == nullptr && std::ranges::count_if(core.tpipe.buffers, is_live) >= max_buffers)
      fault(core, at, "out of range: a kernel has at most ", max_buffers, " buffers");
  }

  static void on(const Core& core, const request::LocalTensorAt& tensor) {
    require_fit(core, tensor.memory, tensor.address + tensor.bytes, capacity_of(tensor.memory),
                tensor.at);
  }

  static void on(const Core& core, const request::PopStackBuffer& pop) {
    require(core.tpipe.used_bytes() < select_state_address,
            "UB overflow: the buffers leave nothing spare", pop.at);
  }

  static void on(const Core& /*core*/, const event::SpareUbTaken& spare) {
    require(spare.bytes > 0,
            "UB overflow: it works in the UB after the buffers, and they leave none", spare.at);
  }

  static void on(const Core& core, const request::Select& select) {
    if (select.repeats_share_bits || !core.enforces(Rule::room_for_select)) return;
    if (core.unified_buffer_used() > select_state_address) {
      fault(core, select.at, "UB overflow: the buffers take ", core.unified_buffer_used(),
            " bytes, and with Select they must fit in ", select_state_address);
    }
  }

 private:
  /// The length of a TPipe's table of buffers.
  static constexpr std::ptrdiff_t max_buffers = 64;

  static void require_fit(const Core& core, Memory memory, std::uint64_t end,
                          std::uint64_t capacity, const Instruction& at) {
    if (end > capacity)
      fault(core, at, memory, " overflow: the buffers need ", end, " bytes, and there are ",
            capacity);
  }
};

}  // namespace wavetile::sim::checks
