// "out of bounds": an access goes beyond its tensor, its buffer or its allocation. It can be
// allowed only while it stays within the memory that the simulator has.
#pragma once

#include "checks/findings.h"
#include "machine/events.h"

namespace wavetile::sim::checks {

class Bounds {
 public:
  static void on(const Core& core, const event::LocalAccess& access) {
    const Local& tensor = access.tensor;
    const std::uint64_t buffer_end = tensor.buffer->offset + tensor.buffer->size;
    const std::uint64_t room =
        core.enforces(Rule::local_tensor_length) || tensor.offset > buffer_end
            ? tensor.size
            : buffer_end - tensor.offset;
    const std::uint64_t needed = access.offset + access.count;
    if (needed > room) report_overrun(core, tensor, needed, room, access.by.at);
  }

  static void on(const Core& core, const request::GetWithOffset& get) {
    if (get.offset + get.bytes > get.buffer.size && core.enforces(Rule::local_tensor_length))
      report(core, Check::out_of_bounds, get.at, "out of bounds: the TBuf is too small");
  }

  static void on(const Core& /*core*/, const request::LocalDumpTensor& dump) {
    require(dump.count * size_of(dump.tensor.type) <= dump.tensor.size,
            "out of bounds: the tensor is shorter", dump.at);
  }

  static void on(const Core& core, const event::LocalPointer& pointer) {
    if (pointer.offset >= capacity_of(pointer.memory))
      fault(core, pointer.at, "out of bounds: an address is not in ", pointer.memory);
  }

  static void on(const Core& core, const event::GmOperand& operand) {
    const auto& [tensor, offset, count, allocation, at] = operand;
    if (offset + count > tensor.size && core.enforces(Rule::global_tensor_length)) {
      report(core, Check::out_of_bounds, at, "out of bounds: it needs ", offset + count,
             " bytes of a GlobalTensor that has ", tensor.size, origin_of(tensor));
    }
    if (allocation == nullptr) {
      fault(core, at, "out of bounds: the bytes lie outside every device allocation",
            tensor.address < null_page_bytes ? "; the address is null" : "", origin_of(tensor));
    }
    if (tensor.address < allocation->begin()) {
      fault(core, at, "out of bounds: it starts ", allocation->begin() - tensor.address,
            " bytes before ", allocation->description(), origin_of(tensor));
    }
    const std::uint64_t size = allocation->requested_bytes();
    const std::uint64_t end = tensor.address - allocation->begin() + offset + count;
    // An allocation that was made under pedantic settings has no padding.
    const bool is_stored = end <= allocation->end() - allocation->begin();
    if (is_stored && end <= size + padding_after(size, core.grid.settings)) return;
    const std::string reason =
        text("out of bounds: it reaches byte ", end, " of ", allocation->description(),
             ", which has ", size, origin_of(tensor));
    if (!is_stored) fault(core, at, reason);
    report(core, Check::out_of_bounds, at, reason);
  }

  static void on(const Core& core, const event::SystemWorkspaceUsed& use) {
    const auto address = reinterpret_cast<std::uintptr_t>(core.grid.given_workspace);
    const std::shared_ptr<Allocation> given = find_allocation(address, 1);
    const std::uint64_t bytes =
        given ? given->begin() + given->requested_bytes() - address : core.grid.workspace.size();
    if (bytes >= system_workspace_bytes) return;
    fault(
        core, use.at,
        "out of bounds: the workspace lacks the GetLibApiWorkSpaceSize bytes that it uses; it has ",
        bytes, " of those ", system_workspace_bytes, given ? ", in " + given->description() : "");
  }

 private:
  static constexpr std::uintptr_t null_page_bytes = 4096;

  static std::string origin_of(const Global& tensor) {
    if (tensor.set_at.line == 0) return "";
    return text("; the tensor is from ", Instruction{"SetGlobalBuffer", tensor.set_at});
  }

  static std::string origin_of(const Core& core, const Local& tensor) {
    const Buffer& buffer = *tensor.buffer;
    if (&buffer == &core.placed[index_of(tensor.memory)]) {
      const auto next =
          core.placements.upper_bound(local_address_of(tensor.memory) +
                                      std::min(tensor.offset, capacity_of(tensor.memory) - 1));
      return text("; the tensor is from ", std::prev(next)->second);
    }
    if (*buffer.made_at.name == '\0') return "";
    return text("; the tensor starts at byte ", tensor.offset - buffer.offset, " of the ",
                buffer.size, " from ", buffer.made_at);
  }

  static void report_overrun(const Core& core, const Local& tensor, std::uint64_t needed,
                             std::uint64_t room, const Instruction& at) {
    const std::string reason =
        text("out of bounds: it needs ", needed, " bytes of a LocalTensor that has ", room,
             origin_of(core, tensor));
    const std::uint64_t capacity = capacity_of(tensor.memory);
    if (tensor.offset > capacity || needed > capacity - tensor.offset) fault(core, at, reason);
    report(core, Check::out_of_bounds, at, reason);
  }
};

}  // namespace wavetile::sim::checks
