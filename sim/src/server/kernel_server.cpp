// Launches an operator's kernel on the buffers that the Python driver describes.
#include <numeric>

#include "checks/findings.h"
#include "machine/memory.h"
#include "machine/text.h"
#include "runtime/launch.h"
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
    find_allocation(reinterpret_cast<std::uintptr_t>(address), 1)->name = buffer.name;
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

/// Returns how many bytes of an output are its result: all, unless the kernel gives its shape.
std::uint64_t result_bytes(const KernelRequest& request,
                           const std::vector<std::uint8_t*>& addresses,
                           const BufferDescription& buffer) {
  if (buffer.shape_row < 0) return buffer.bytes;
  std::array<std::uint64_t, 9> words{};  // The rank, and at most eight sizes.
  const auto shapes = static_cast<std::size_t>(request.shapes);
  const Bytes rows = memory_of(request.buffers.at(shapes), addresses.at(shapes));
  std::memcpy(words.data(), rows.values + static_cast<std::size_t>(buffer.shape_row) * sizeof words,
              sizeof words);
  const std::size_t rank = std::min<std::size_t>(words[0] & 0xFFU, words.size() - 1);
  return std::min(buffer.bytes, std::accumulate(&words[1], &words[1] + rank, buffer.element_bytes,
                                                std::multiplies()));
}

void require_written(const KernelRequest& request, const LaunchOutcome& outcome,
                     const BufferDescription& buffer, const std::uint8_t* address,
                     std::uint64_t bytes) {
  const auto begin = reinterpret_cast<std::uintptr_t>(address);
  std::uint64_t first = memory_of(buffer, address).first_unwritten(bytes);
  // Otherwise an expected answer among the inputs would hide a tile that the kernel has lost.
  const bool ignores_first_values = buffer.has_first_values &&
                                    !outcome.footprint.read.first_within(begin, begin + bytes) &&
                                    !outcome.footprint.added.first_within(begin, begin + bytes);
  if (ignores_first_values)
    first = std::min(first, outcome.footprint.written.first_outside(begin) - begin);
  if (first == bytes || settings().allows_unwritten) return;

  std::string message = text("element ", first / buffer.element_bytes, " of the output ",
                             buffer.name, " was never written");
  const Omission* omission = find_allocation(begin, 1)->omission_at(begin + first);
  if (omission != nullptr) message += text(": it is in ", *omission);
  if (outcome.has_no_code_for_key)
    message += text("; no TILING_KEY_IS in the kernel has the tiling key ", request.tiling_key);
  if (ignores_first_values)
    message +=
        "; the values that were passed for it do not count, since the kernel neither reads them "
        "nor adds to them";
  report(settings(), Check::never_written, omission != nullptr ? omission->at.site : Site("", 0),
         message);
}

/// As in CANN, the kernel's part of the workspace starts after the system's part, whether or not
/// the tiling function left room for that.
std::uint8_t* allocate_workspace(std::uint64_t bytes) {
  void* const workspace =
      allocate_device_memory(std::max<std::uint64_t>(bytes, system_workspace_bytes));
  find_allocation(reinterpret_cast<std::uintptr_t>(workspace), 1)->name =
      text("the workspace (the tiling function asked for ", bytes,
           " bytes, and the kernel's part starts after the ", system_workspace_bytes,
           " of GetLibApiWorkSpaceSize)");
  return static_cast<std::uint8_t*>(workspace);
}

}  // namespace

int serve_kernel(const std::function<void(std::span<std::uint8_t* const>)>& kernel) {
  const KernelRequest request = read_kernel_request();
  const OpenMemory open;
  const std::vector<std::uint8_t*> addresses = copy_to_device(request.buffers);
  std::vector<std::uint8_t*> arguments;
  for (const std::int64_t index : request.arguments)
    arguments.push_back(index < 0 ? nullptr : addresses.at(static_cast<std::size_t>(index)));

  std::uint8_t* const workspace = allocate_workspace(request.workspace_bytes);
  arguments.insert(arguments.end() - 1, workspace + system_workspace_bytes);
  const LaunchDetails details{
      .name = request.operator_name,
      .tiling = text("key ", request.tiling_key, ", ", request.blocks, " blocks"),
      .tiling_key = request.tiling_key,
      .starts_blocks_together = request.starts_blocks_together};
  const LaunchOutcome outcome = run_launch(
      request.blocks, [&] { kernel(arguments); }, {workspace, request.workspace_bytes}, details);

  find_direct_writes();
  for (std::size_t i = 0; i < addresses.size(); ++i) {
    const BufferDescription& buffer = request.buffers[i];
    if (!buffer.is_result) continue;
    require_written(request, outcome, buffer, addresses[i],
                    result_bytes(request, addresses, buffer));
    write_shared_file(
        buffer.file + ".result",
        {reinterpret_cast<const char*>(memory_of(buffer, addresses[i]).values), buffer.bytes});
  }
  write_answer(KernelFinished{});
  return 0;
}

}  // namespace wavetile::sim
