// Launches an operator's kernel on the buffers that the command has laid out.
#include <iostream>

#include "checks/findings.h"
#include "machine/memory.h"
#include "machine/text.h"
#include "server/reports.h"
#include "wavetile/sim/command.h"

namespace wavetile::sim {
namespace {

/// Its contents, if it has any, are in the report that has its number.
struct DeviceBuffer {
  std::string name;
  std::uint64_t bytes;
  std::uint64_t element_bytes;
  bool has_contents;
  bool is_result;
  bool must_be_whole;
  std::uint8_t* address;

  Bytes memory() const { return device_bytes(reinterpret_cast<std::uintptr_t>(address), bytes); }
};

std::vector<DeviceBuffer> take_buffers(std::istream& request) {
  std::vector<DeviceBuffer> buffers;
  for (auto left = take<std::size_t>(request); left > 0; --left) {
    DeviceBuffer buffer{take<std::string>(request),
                        take<std::uint64_t>(request),
                        take<std::uint64_t>(request),
                        take<bool>(request),
                        take<bool>(request),
                        take<bool>(request),
                        nullptr};
    buffer.address = static_cast<std::uint8_t*>(
        allocate_device_memory(std::max<std::uint64_t>(buffer.bytes, 1)));
    if (buffer.has_contents)
      buffer.memory().assign(read_report(text(buffers.size())).data(), buffer.bytes);
    // A list of tensors ends in the addresses of earlier buffers.
    for (auto members = take<std::uint64_t>(request); members > 0; --members) {
      const std::uint8_t* const member = buffers.at(take<std::size_t>(request)).address;
      (buffer.memory() + (buffer.bytes - members * sizeof member)).assign(&member, sizeof member);
    }
    buffers.push_back(buffer);
  }
  return buffers;
}

void return_result(const DeviceBuffer& buffer, std::size_t number) {
  const Bytes memory = buffer.memory();
  if (buffer.must_be_whole && !memory.all_written(buffer.bytes) && !settings().allows_unwritten) {
    report(settings(), Check::never_written, Site(buffer.name.c_str(), 0),
           text("element ", memory.first_unwritten(buffer.bytes) / buffer.element_bytes,
                " of the output ", buffer.name, " was never written"));
  }
  write_report(text(number), {reinterpret_cast<const char*>(memory.values), buffer.bytes});
}

}  // namespace

int serve_kernel(const std::function<void(std::span<std::uint8_t* const>)>& kernel) {
  std::istream& request = std::cin;
  const OpenMemory open;
  const LaunchDetails details{take<std::string>(request), take<std::string>(request),
                              take<std::uint64_t>(request)};
  const auto blocks = take<std::uint32_t>(request);
  const auto workspace_bytes = take<std::uint64_t>(request);
  const std::vector<DeviceBuffer> buffers = take_buffers(request);
  std::vector<std::uint8_t*> addresses(take<std::size_t>(request));
  for (std::uint8_t*& address : addresses) {
    const auto number = take<std::int64_t>(request);
    address = number < 0 ? nullptr : buffers.at(static_cast<std::size_t>(number)).address;
  }

  // As in CANN, the kernel's part starts after the system's, whether or not the tiling left room.
  auto* workspace = static_cast<std::uint8_t*>(
      allocate_device_memory(std::max<std::uint64_t>(workspace_bytes, system_workspace_bytes)));
  addresses.insert(addresses.end() - 1, workspace + system_workspace_bytes);
  launch(
      blocks, [&] { kernel(addresses); }, {workspace, workspace_bytes}, details);

  find_direct_writes();
  for (std::size_t number = 0; number < buffers.size(); ++number) {
    if (buffers[number].is_result) return_result(buffers[number], number);
  }
  return 0;
}

}  // namespace wavetile::sim
