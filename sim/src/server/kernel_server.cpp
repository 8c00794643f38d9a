// Launches an operator's kernel on the buffers that the Python driver describes.
#include "checks/findings.h"
#include "machine/memory.h"
#include "machine/text.h"
#include "server/protocol.h"
#include "wavetile/sim/command.h"

namespace wavetile::sim {
namespace {

Bytes memory_of(const BufferDescription& buffer, const std::uint8_t* address) {
  return device_bytes(reinterpret_cast<std::uintptr_t>(address), buffer.bytes);
}

/// Allocates and fills the buffers, and returns their addresses.
std::vector<std::uint8_t*> copy_to_device(const std::vector<BufferDescription>& buffers) {
  std::vector<std::uint8_t*> addresses;
  for (const BufferDescription& buffer : buffers) {
    auto* const address = static_cast<std::uint8_t*>(
        allocate_device_memory(std::max<std::uint64_t>(buffer.bytes, 1)));
    const Bytes memory = memory_of(buffer, address);
    if (buffer.has_contents) memory.assign(read_shared_file(buffer.file).data(), buffer.bytes);
    // A list of tensors ends with its members' addresses.
    std::uint64_t offset = buffer.bytes - buffer.members.size() * sizeof address;
    for (const std::size_t member : buffer.members) {
      (memory + offset).assign(&addresses.at(member), sizeof address);
      offset += sizeof address;
    }
    addresses.push_back(address);
  }
  return addresses;
}

void return_result(const BufferDescription& buffer, const std::uint8_t* address) {
  const Bytes memory = memory_of(buffer, address);
  if (buffer.must_be_fully_written && !memory.all_written(buffer.bytes) &&
      !settings().allows_unwritten) {
    report(settings(),
           finding_at(name_of(Check::never_written), Site("", 0),
                      text("element ", memory.first_unwritten(buffer.bytes) / buffer.element_bytes,
                           " of the output ", buffer.name, " was never written")));
  }
  write_shared_file(buffer.file, {reinterpret_cast<const char*>(memory.values), buffer.bytes});
}

}  // namespace

int serve_kernel(const std::function<void(std::span<std::uint8_t* const>)>& kernel) {
  const KernelRequest request = read_kernel_request();
  const OpenMemory open;
  const std::vector<std::uint8_t*> addresses = copy_to_device(request.buffers);
  std::vector<std::uint8_t*> arguments;
  for (const std::int64_t index : request.arguments)
    arguments.push_back(index < 0 ? nullptr : addresses.at(static_cast<std::size_t>(index)));

  // As in CANN, the kernel's part of the workspace starts after the system's part, whether or not
  // the tiling function left room for that.
  auto* workspace = static_cast<std::uint8_t*>(allocate_device_memory(
      std::max<std::uint64_t>(request.workspace_bytes, system_workspace_bytes)));
  arguments.insert(arguments.end() - 1, workspace + system_workspace_bytes);
  const LaunchDetails details{request.operator_name,
                              text("key ", request.tiling_key, ", ", request.blocks, " blocks"),
                              request.tiling_key};
  launch(
      request.blocks, [&] { kernel(arguments); }, {workspace, request.workspace_bytes}, details);

  find_direct_writes();
  for (std::size_t i = 0; i < addresses.size(); ++i) {
    if (request.buffers[i].is_result) return_result(request.buffers[i], addresses[i]);
  }
  write_answer(KernelFinished{});
  return 0;
}

}  // namespace wavetile::sim
