// Fixpipe, which converts sums on their way from L0C to GM or L1.
#include "cube/arithmetic.h"
#include "cube/operands.h"
#include "cube/sums.h"
#include "timing/costs.h"

namespace wavetile::sim {
namespace {

/// Returns a code for each of the `columns`, or none. Those of a tensor may be unwritten.
Storage read_codes(Core& core, const request::Fixpipe& store, std::uint64_t columns,
                   const Issued& by) {
  constexpr std::uint64_t size = sizeof(std::uint64_t);
  Storage codes(columns * size);
  if (const auto* tensor = std::get_if<Local>(&store.codes)) {
    report_operand(core, *tensor, "the codes", {Memory::l1, Memory::fixpipe_buffer}, store.at);
    const std::uint64_t bytes = to_unsigned(store.n) * size;
    codes.at(0).assign(core.access(*tensor, 0, bytes, Access::read, by), bytes);
  } else if (const auto* code = std::get_if<std::uint64_t>(&store.codes)) {
    for (std::uint64_t column = 0; column < columns; ++column)
      codes.at(column * size).assign(code, size);
  }
  return codes;
}

/// Converts 16 sums, whose codes start at `codes`.
void convert(const request::Fixpipe& store, const Bytes& sums, const Bytes& codes,
             const Bytes& to) {
  const Type type = type_of(store.dst);
  const std::uint64_t size = size_of(type);
  std::array<double, fractal_side> values{};
  decode(store.src.type, sums.values, values);
  for (double& value : values) value = store.has_relu && value < 0 ? 0 : value;
  const bool is_scaled = store.conversion >= Conversion::int32_to_half;
  if (!is_scaled) encode(type, values, Rounding::nearest_even, to.values);
  if (!is_scaled && sums.all_written(row_of_sums_bytes)) return to.mark(values.size() * size, true);
  for (std::uint64_t i = 0; i < values.size(); ++i) {
    bool is_written = (sums + i * sum_bytes).all_written(sum_bytes);
    if (is_scaled) {
      std::uint64_t code = 0;
      std::memcpy(&code, codes.values + i * sizeof code, sizeof code);
      is_written &= (codes + i * sizeof code).all_written(sizeof code);
      // The code, and not the tensor, says whether a byte is signed.
      const Type result = type == Type::half    ? type
                          : is_for_signed(code) ? Type::int8
                                                : Type::uint8;
      encode(result, scaled(values[i], store.src.type, code, result), Rounding::nearest_even,
             to.values + i * size);
    }
    (to + i * size).mark(size, is_written);
  }
}

void write(Core& core, const request::Fixpipe& store, std::uint64_t offset, const Bytes& from,
           std::uint64_t count, const Issued& by) {
  if (const auto* local = std::get_if<Local>(&store.dst))
    return core.access(*local, offset, count, Access::write, by).assign(from, count);
  const auto& global = std::get<Global>(store.dst);
  core.store(global, offset, from, count, by, core.registers.atomic,
             core.registers.atomic_type.value_or(global.type));
  notify(core, event::CopiedToGm{from, global.address + offset, count, store.at});
}

/// Writes the row-major `results` as strips. Bytes go in strips of 32, but for a last one of 16.
void write_strips(Core& core, const request::Fixpipe& store, const Bytes& results,
                  std::uint64_t pitch, const Issued& by) {
  const std::uint64_t size = size_of(type_of(store.dst));
  const std::uint64_t width =
      store.splits_channels ? data_block_bytes : std::max(data_block_bytes, fractal_side * size);
  const std::uint64_t row_bytes =
      store.splits_channels ? round_up_to_blocks(to_unsigned(store.n) * size) : pitch;
  const std::uint64_t rows = to_unsigned(store.m);
  const std::uint64_t stride = to_unsigned(store.dst_stride) * data_block_bytes;
  const Storage strip(rows * width);
  for (std::uint64_t first = 0; first < row_bytes; first += width) {
    const std::uint64_t taken = std::min(width, row_bytes - first);
    for (std::uint64_t row = 0; row < rows; ++row)
      strip.at(row * taken).assign(results + (row * pitch + first), taken);
    write(core, store, first / width * stride, strip.at(0), rows * taken, by);
    record_transfer(core, store.dst, {first / width * stride, 1, rows * taken}, true);
  }
}

}  // namespace

void request::Fixpipe::execute() const {
  if (!runs_on_cube_core(at)) return;
  Core& core = check_request(*this);
  report_operand(core, src, "src", {Memory::l0c}, at);
  if (const auto* local = std::get_if<Local>(&dst))
    report_operand(core, *local, "dst", {Memory::l1}, at);
  const NdMatrices all = is_nd ? *matrices : NdMatrices{};
  if (m == 0 || n == 0 || all.count == 0) return;
  const std::uint64_t rows = to_unsigned(m);
  const std::uint64_t strips = to_unsigned(ceil_div(n, fractal_side));
  std::vector<Rows> sources;
  for (std::int64_t matrix = 0; matrix < all.count; ++matrix) {
    sources.push_back({src.offset + to_unsigned(matrix * all.src_stride) * fractal_of_sums_bytes,
                       strips, rows * row_of_sums_bytes,
                       to_unsigned(src_stride) * row_of_sums_bytes});
  }
  const Issued by = issue_under_unit_flag(core, Pipe::fixpipe, unit_flag, sources, at);
  const Storage all_codes = read_codes(core, *this, strips * fractal_side, by);
  const std::uint64_t size = size_of(type_of(dst));
  const std::uint64_t pitch = strips * fractal_side * size;
  const Storage results(rows * pitch);
  for (std::uint64_t matrix = 0; matrix < sources.size(); ++matrix) {
    const Rows& source = sources[matrix];
    for (std::uint64_t strip = 0; strip < strips; ++strip) {
      const Bytes sums = core.access(src, source.offset - src.offset + strip * source.pitch,
                                     source.bytes, Access::read, by);
      const std::uint64_t column = strip * fractal_side;
      for (std::uint64_t row = 0; row < rows; ++row) {
        convert(*this, sums + row * row_of_sums_bytes, all_codes.at(column * sizeof(std::uint64_t)),
                results.at(row * pitch + column * size));
      }
    }
    if (!is_nd) {
      write_strips(core, *this, results.at(0), pitch, by);
      continue;
    }
    const Rows target{matrix * to_unsigned(all.dst_stride) * size, rows, to_unsigned(n) * size,
                      to_unsigned(dst_stride) * size};
    for (std::uint64_t row = 0; row < rows; ++row)
      write(core, *this, target.offset + row * target.pitch, results.at(row * pitch), target.bytes,
            by);
    record_transfer(core, dst, target, true);
  }
  if (std::holds_alternative<Local>(dst))
    record_cycles(core, static_cast<double>(m * n) / costs::fixpipe_elements_per_cycle);
}

}  // namespace wavetile::sim
