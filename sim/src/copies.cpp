// Copies between GM and UB.
#include "core.h"
#include "numbers.h"

namespace wavetile::sim {
namespace {

constexpr std::uint64_t max_blocks = 4095;
constexpr std::uint64_t max_block_bytes = (std::uint64_t{1} << 21U) - 1;

/// False for a copy of nothing, which the device skips.
bool check_shape(const Core& core, const Local& local, const CopyShape& shape,
                 const Instruction& at) {
  if (shape.blocks > max_blocks || shape.block_bytes > max_block_bytes) {
    core.fault(at, "out of range: ", shape.blocks, " blocks of ", shape.block_bytes,
               " bytes; the limits are ", max_blocks, " and ", max_block_bytes);
  }
  if (shape.block_bytes % size_of(local.type) != 0) {
    core.fault(at, "out of range: blockLen is ", shape.block_bytes,
               " bytes, which is not a whole number of ", local.type);
  }
  core.require_unit_alignment(local, at);
  return shape.blocks > 0 && shape.block_bytes > 0;
}

void fill(const Bytes& destination, std::uint64_t bytes, const Bytes& element, std::uint64_t size) {
  for (std::uint64_t done = 0; done < bytes; done += size)
    (destination + done).assign(element, size);
}

void record_transfer(Core& core, const Global& tensor, const CopyShape& shape, std::uint64_t gap,
                     bool is_write) {
  if (!core.recorder) return;
  const Rows rows{0, shape.blocks, shape.block_bytes, shape.block_bytes + gap};
  core.recorder->add_transfer(core.recorder->transfer(tensor, rows, is_write));
}

}  // namespace

void copy_in(const Local& destination, const Global& source, const CopyShape& shape,
             const Padding& padding, const Instruction& at) {
  Core& core = Core::current();
  if (!check_shape(core, destination, shape, at)) return;
  const std::uint64_t size = size_of(source.type);
  if (std::max(padding.left, padding.right) * size > unit_bytes) {
    core.fault(at, "out of range: the padding on each side must be at most ", unit_bytes, " bytes");
  }
  std::array<std::uint8_t, sizeof padding.value> pad_bytes{};
  std::array<std::uint8_t, sizeof padding.value> pad_written{};
  const Bytes pad_value{pad_bytes.data(), pad_written.data()};
  if (padding.has_value) pad_value.assign(&padding.value, size);

  const Issued by = core.issue(Pipe::mte2, at);
  const std::uint64_t left = padding.left * size;
  const std::uint64_t data_end = left + shape.block_bytes;
  const std::uint64_t padded = whole_units(data_end + padding.right * size);
  for (std::uint64_t block = 0; block < shape.blocks; ++block) {
    const Bytes from = core.access(source, block * (shape.block_bytes + shape.source_gap),
                                   shape.block_bytes, Access::read, by);
    const Bytes to = core.access(destination, block * (padded + shape.destination_gap), padded,
                                 Access::write, by);
    // With no padding on either side, the device repeats the first element and ignores the value.
    const Bytes filler = padding.left + padding.right == 0 ? from : pad_value;
    fill(to, left, filler, size);
    (to + left).assign(from, shape.block_bytes);
    fill(to + data_end, padded - data_end, filler, size);
  }
  record_transfer(core, source, shape, shape.source_gap, false);
}

void copy_out(const Global& destination, const Local& source, const CopyShape& shape,
              const Instruction& at) {
  Core& core = Core::current();
  if (!check_shape(core, source, shape, at)) return;
  const Issued by = core.issue(Pipe::mte3, at);
  const bool is_result =
      !core.grid.in_workspace(destination.address) && !core.grid.settings.allows_unwritten;
  for (std::uint64_t block = 0; block < shape.blocks; ++block) {
    const Bytes from =
        core.access(source, block * (whole_units(shape.block_bytes) + shape.source_gap),
                    shape.block_bytes, Access::read, by);
    if (is_result && !from.all_written(shape.block_bytes)) {
      core.fault(at,
                 "the result depends on memory that was never written; if that is only padding, "
                 "leave it out with DataCopyPad, or set WAVETILE_SIM_ALLOW_UNWRITTEN=1");
    }
    core.access(destination, block * (shape.block_bytes + shape.destination_gap), shape.block_bytes,
                Access::write, by)
        .assign(from, shape.block_bytes);
  }
  record_transfer(core, destination, shape, shape.destination_gap, true);
}

}  // namespace wavetile::sim
