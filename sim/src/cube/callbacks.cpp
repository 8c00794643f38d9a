// Matmul's calls of a kernel's own copies. Each gets a buffer past the end of L1 or L0C, so that it
// meets none of the kernel's tensors.
#include <utility>

#include "checks/all_checks.h"
#include "cube/cube_recorder.h"
#include "cube/operands.h"
#include "cube/sums.h"

namespace wavetile::sim {
namespace {

/// Returns a tensor of so many unwritten bytes.
Local lend(Core& core, Memory memory, std::int64_t bytes, Type type, const Instruction& at) {
  Buffer& buffer = core.lent_to_callbacks[index_of(memory)];
  buffer = {capacity_of(memory), std::min(static_cast<std::uint64_t>(bytes), capacity_of(memory)),
            memory};
  const Local tensor{&buffer, 0, buffer.offset, buffer.size, type, memory};
  core.local_history.forget(local_address_of(tensor), tensor.size);
  core.discard(local_address_of(tensor), tensor.size, {Omission::Kind::new_buffer, at});
  return tensor;
}

/// Copies a callback's NZ `block` to its place in the panel.
void keep(const Bytes& block, const StoredMatrix& nz, std::int64_t first_row,
          std::int64_t first_column, std::int64_t rows, std::int64_t columns, PanelShape& panel) {
  const std::int64_t width = nz.strip_columns;
  const auto bytes = [&](std::int64_t count) {
    return to_unsigned(bytes_of(nz.start.type, count));
  };
  for (std::int64_t i = 0; i < rows; ++i) {
    for (std::int64_t j = 0; j < columns; j += width) {
      panel.brought->at(bytes(panel.matrix.index(first_row + i, first_column + j)))
          .assign(block + bytes(nz.index(i, j)), bytes(std::min(width, columns - j)));
    }
  }
}

}  // namespace

void Cube::call_back_for(PanelShape& panel, bool is_a, std::int64_t first, const Tile& tile,
                         const Work& work) const {
  Core& core = Core::current();
  const Instruction& at = work.from_gm.at;
  const Type type = config_.a.type;
  if (type == Type::int4) unsupported(core, at, "a callback for factors of int4b_t");
  const std::int64_t width = elements_per_block(type);
  const bool k_is_row = !panel.k_is_contiguous;
  const std::int64_t base_across = is_a ? tiling_->baseM : tiling_->baseN;
  const std::int64_t packet = std::int64_t{tiling_->baseK} * (!config_.multi_data_load ? 1
                                                              : is_a ? tiling_->stepKa
                                                                     : tiling_->stepKb);
  // NOLINTNEXTLINE(*-int-to-ptr)
  const auto* factor = reinterpret_cast<const void*>(start_of((is_a ? a_ : b_)->elements).address);
  panel.matrix = {panel.matrix.start, k_is_row ? panel.breadth : tile.terms};
  panel.brought.emplace(bytes_of(type, panel.breadth * tile.terms));
  for (std::int64_t done = 0; done < tile.terms; done += packet) {
    const std::int64_t terms = std::min(packet, tile.terms - done);
    const std::int64_t rows = k_is_row ? terms : panel.breadth;
    const std::int64_t columns = k_is_row ? panel.breadth : terms;
    // Bytes are transposed in squares of 32.
    const std::int64_t row_multiple = k_is_row ? std::max(width, fractal_side) : fractal_side;
    const StoredMatrix nz{{.type = type}, round_up(rows, row_multiple) * width, width};
    const Local in_l1 = lend(
        core, Memory::l1,
        bytes_of(type, round_up(base_across, width) * round_up(packet, row_multiple)), type, at);
    const std::array across{static_cast<int>(first / base_across), static_cast<int>(panel.breadth)};
    const std::array along{static_cast<int>((tile.first_term + done) / tiling_->baseK),
                           static_cast<int>(terms)};
    const auto [row, height] = is_a ? across : along;
    const auto [column, breadth] = is_a ? along : across;
    const Serving serving(work.from_gm, panel.callbacks_copies.emplace_back());
    (is_a ? config_.copy_a : config_.copy_b)(in_l1, factor, row, column, height, breadth,
                                             user_info_, user_data_);

    const Bytes block =
        core.access(in_l1, 0, nz.block(0, 0, rows, columns).end(), Access::read, work.from_gm);
    require_written(block, nz, rows, columns, at);
    keep(block, nz, k_is_row ? done : 0, k_is_row ? 0 : done, rows, columns, panel);
  }
}

void Cube::call_back_to_store(const Tile& tile, const StoredMatrix& place, Atomic atomic,
                              const Work& work) {
  Core& core = Core::current();
  const Instruction& at = work.store.at;
  if (std::holds_alternative<Global>(quantisation_))
    unsupported(core, at, "a callback for C with SetQuantVector");
  const Type type = type_of_sums(config_.a.type);
  const Local in_l0c =
      lend(core, Memory::l0c,
           static_cast<std::int64_t>(StoredSums::bytes_for(tile.rows, tile.columns)), type, at);
  const StoredSums sums(core.local_bytes(local_address_of(in_l0c)), type, tile.rows);
  sums.store(accumulators_, tile.columns);
  sums.mark(tile.rows, tile.columns);

  const bool is_nd = place.strip_columns == 0;
  const auto* code = std::get_if<std::uint64_t>(&quantisation_);
  const TileToStore store{
      .dst = place.start,
      .sums = in_l0c,
      .row = static_cast<int>(tile.row / tiling_->baseM),
      .column = static_cast<int>(tile.column / tiling_->baseN),
      .rows = tile.rows,
      .columns = tile.columns,
      .is_nd = is_nd,
      .dst_stride = is_nd ? place.pitch : place.pitch / elements_per_block(config_.c.type),
      .code = code != nullptr ? *code : 0};
  std::vector<Transfer> copies;
  {
    const Serving serving(work.store, copies);
    const Atomic earlier_atomic = std::exchange(core.registers.atomic, atomic);
    const std::optional<Type> earlier_type =
        std::exchange(core.registers.atomic_type, config_.c.type);
    config_.copy_c(store, user_info_, user_data_);
    core.registers.atomic = earlier_atomic;
    core.registers.atomic_type = earlier_type;
  }
  if (recorder_) stores_ = recorder_->store(copies);
}

}  // namespace wavetile::sim
