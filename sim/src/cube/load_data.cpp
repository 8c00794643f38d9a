// LoadData, which takes fractals to L0A and L0B.
#include "cube/operands.h"
#include "timing/costs.h"

namespace wavetile::sim {
namespace {

void copy_element(Type type, const Bytes& from, std::int64_t source, const Bytes& to,
                  std::int64_t target) {
  if (type != Type::int4) {
    return (to + to_unsigned(bytes_of(type, target)))
        .assign(from + to_unsigned(bytes_of(type, source)), size_of(type));
  }
  const auto copy_half = [&](const std::uint8_t* in, std::uint8_t* out) {
    const int half = in[source / 2] >> (source % 2 * 4) & 15;
    out[target / 2] = static_cast<std::uint8_t>((out[target / 2] & 0xF0 >> (target % 2 * 4)) |
                                                half << (target % 2 * 4));
  };
  copy_half(from.values, to.values);
  copy_half(from.written, to.written);
}

void write(Core& core, const Local& dst, std::uint64_t offset, const Bytes& from,
           std::uint64_t count, const Issued& by) {
  const bool rewrites = !core.enforces(Rule::one_writer) &&
                        dst.offset + offset + count <= capacity_of(dst.memory) &&
                        core.local_bytes(local_address_of(dst) + offset).holds(from, count);
  core.access(dst, offset, count, rewrites ? Access::rewrite : Access::write, by)
      .assign(from, count);
}

/// The fewest fractals that make a square. They are stacked, or for 32 bits side by side.
struct Square {
  explicit Square(Type element)
      : type(element), width(elements_per_block(element)), side(std::max(width, fractal_side)) {}

  std::uint64_t fractals() const { return to_unsigned(side * side / (fractal_side * width)); }
  std::int64_t index(std::int64_t row, std::int64_t column) const {
    return column / width * side * width + row * width + column % width;
  }
  void transpose(const Bytes& from, const Bytes& to) const {
    // No product will read the values, and moving them would take most of the time.
    if (Core::current().grid.settings.skips_products)
      return to.mark(fractals() * fractal_bytes, true);
    for (std::int64_t i = 0; i < side; ++i) {
      for (std::int64_t j = 0; j < side; ++j)
        copy_element(type, from, index(i, j), to, index(j, i));
    }
  }

  Type type;
  std::int64_t width;
  std::int64_t side;
};

/// The matrix that LoadData3D makes of a feature map. An element here is a data block of channels.
class UnfoldedImage {
 public:
  UnfoldedImage(const request::LoadData3D& load, const FeatureMap& map)
      : down_(load.down),
        across_(load.across),
        map_(map),
        strips_(load.channels / elements_per_block(load.src.type)),
        places_down_(places(down_, map.height + map.padding[2] + map.padding[3])),
        places_across_(places(across_, map.width + map.padding[0] + map.padding[1])) {}

  bool has(std::int64_t row, std::int64_t block) const {
    return row < places_down_ * places_across_ && block < strips_ * down_.filter * across_.filter;
  }
  /// Returns where that element is in the feature map, in data blocks, unless it is padding.
  std::optional<std::int64_t> find(std::int64_t row, std::int64_t block) const {
    const std::int64_t tap = block % (down_.filter * across_.filter);
    const std::int64_t y = row / places_across_ * down_.stride +
                           tap / across_.filter * down_.dilation - map_.padding[2];
    const std::int64_t x = row % places_across_ * across_.stride +
                           tap % across_.filter * across_.dilation - map_.padding[0];
    if (y < 0 || y >= map_.height || x < 0 || x >= map_.width) return std::nullopt;
    return (block / (down_.filter * across_.filter) * map_.height + y) * map_.width + x;
  }

 private:
  /// How many places the filter has along an axis.
  static std::int64_t places(const request::LoadData3D::Axis& axis, std::int64_t size) {
    const std::int64_t room = size - (axis.filter - 1) * axis.dilation - 1;
    return room < 0 ? 0 : room / std::max<std::int64_t>(axis.stride, 1) + 1;
  }

  request::LoadData3D::Axis down_;
  request::LoadData3D::Axis across_;
  FeatureMap map_;
  std::int64_t strips_;
  std::int64_t places_down_;
  std::int64_t places_across_;
};

/// Returns `count` indices from `first` on, and again for each repeat.
std::vector<std::int64_t> repeated_range(std::int64_t first, std::int64_t count, std::int64_t times,
                                         std::int64_t stride) {
  std::vector<std::int64_t> indices;
  for (std::int64_t i = 0; i < times * count; ++i)
    indices.push_back(first + i / count * stride + i % count);
  return indices;
}

/// Reads those rows of one column of data blocks. What lies beyond the matrix stays unwritten.
void read_strip(Core& core, const request::LoadData3D& load, const UnfoldedImage& image,
                std::span<const std::int64_t> rows, std::int64_t block, const Bytes& strip,
                const Issued& by) {
  const CubeRegisters& registers = core.registers.cube;
  const std::uint64_t boundary = registers.l1_boundary;
  const Local source = boundary > 0 ? core.rest_of(Memory::l1, 0, load.src.type) : load.src;
  const auto offset_of = [&](std::size_t row) -> std::optional<std::uint64_t> {
    const auto place = row < rows.size() && image.has(rows[row], block)
                           ? image.find(rows[row], block)
                           : std::nullopt;
    if (!place) return std::nullopt;
    const std::uint64_t offset = to_unsigned(*place) * data_block_bytes;
    return boundary > 0 ? (load.src.offset + offset) % boundary : offset;
  };
  const std::uint64_t size = size_of(load.src.type);
  for (std::size_t row = 0, count = 1; row < rows.size(); row += std::exchange(count, 1)) {
    const Bytes to = strip + row * data_block_bytes;
    if (const auto first = offset_of(row)) {
      while (offset_of(row + count) == *first + count * data_block_bytes) ++count;
      to.assign(core.access(source, *first, count * data_block_bytes, Access::read, by),
                count * data_block_bytes);
    } else if (image.has(rows[row], block)) {
      for (std::uint64_t byte = 0; byte < data_block_bytes; byte += size)
        (to + byte).assign(&registers.padding_value, size);
    }
  }
}

}  // namespace

void request::LoadData::execute() const {
  if (!runs_on_cube_core(at)) return;
  Core& core = check_request(*this);
  const auto* in_l1 = std::get_if<Local>(&src);
  if (in_l1 != nullptr) {
    report_operand(core, *in_l1, "src", {Memory::l1}, at);
    report_operand(core, dst, "dst", {Memory::l0a, Memory::l0b}, at);
  } else {
    report_operand(core, dst, "dst", {Memory::l1, Memory::l0a, Memory::l0b}, at);
  }
  if (repeats == 0) return;
  const std::int64_t lowest = std::min(first, first + (repeats - 1) * src_stride);
  require(lowest >= 0, "out of bounds: it goes back past the start of src", at);
  const Issued by = core.issue(in_l1 != nullptr ? Pipe::mte1 : Pipe::mte2, at);
  const Square square(dst.type);
  const std::uint64_t fractals = transpose == Transpose::none ? 1 : square.fractals();
  const std::uint64_t bytes = fractals * fractal_bytes;
  const Storage transposed(bytes);
  for (std::int64_t repeat = 0; repeat < repeats; ++repeat) {
    Bytes from = read(core, src, to_unsigned(first + repeat * src_stride) * bytes, bytes, by);
    if (transpose != Transpose::none)
      square.transpose(std::exchange(from, transposed.at(0)), transposed.at(0));
    for (std::uint64_t i = 0; i < fractals; ++i) {
      const std::uint64_t place =
          to_unsigned(repeat * (dst_gap + 1)) + i * to_unsigned(dst_fractal_gap + 1);
      write(core, dst, place * fractal_bytes, from + i * fractal_bytes, fractal_bytes, by);
    }
  }
  if (in_l1 != nullptr)
    record_cycles(core, costs::load_from_l1(dst.memory, to_unsigned(repeats) * bytes));
  record_transfer(core, src,
                  {to_unsigned(lowest) * bytes, to_unsigned(repeats), bytes,
                   to_unsigned(std::abs(src_stride)) * bytes},
                  false);
}

void request::LoadDataWithSparse::execute() const {
  if (!runs_on_cube_core(at)) return;
  Core& core = check_request(*this);
  report_operand(core, dst, "dst", {Memory::l0b}, at);
  report_operand(core, src, "src", {Memory::l1}, at);
  report_operand(core, index, "idx", {Memory::l1}, at);
  if (repeats == 0) return;
  const Issued by = core.issue(Pipe::mte1, at);
  const std::uint64_t skipped = to_unsigned(first) * fractal_bytes;
  const std::uint64_t bytes = to_unsigned(repeats) * fractal_bytes;
  const Bytes kept = core.access(src, skipped, bytes, Access::read, by);
  const Bytes places = core.access(index, skipped / 4, bytes / 4, Access::read, by);
  const Bytes to = core.access(dst, 0, bytes, Access::write, by);
  to.assign(kept, bytes);
  for (std::uint64_t i = 0; i < bytes / 4; ++i) {
    if (!(places + i).all_written(1)) (to + 4 * i).mark(4, false);
  }
  if (!core.sparse_index) core.sparse_index.emplace(capacity_of(Memory::l0b) / 4);
  core.sparse_index->at(dst.offset / 4).assign(places, bytes / 4);
  record_cycles(core, costs::load_from_l1(dst.memory, bytes));
}

void request::LoadData3D::execute() const {
  if (!runs_on_cube_core(at)) return;
  Core& core = check_request(*this);
  report_operand(core, dst, "dst", {Memory::l0a, Memory::l0b}, at);
  report_operand(core, src, "src", {Memory::l1}, at);
  const FeatureMap& map = core.registers.cube.feature_maps[uses_right_map ? 1 : 0];
  const auto [stride, times, goes_along_k] = core.registers.cube.repeat;
  if (std::min(
          {map.height, map.width, channels, rows, columns, down.filter, across.filter, times}) == 0)
    return;
  const Square square(dst.type);
  const auto all_rows =
      repeated_range(first_row, rows, goes_along_k ? 1 : times, stride * fractal_side);
  const auto blocks = repeated_range(first_column / square.width, ceil_div(columns, square.width),
                                     goes_along_k ? times : 1, stride);
  const std::uint64_t high = to_unsigned(ceil_div(std::ssize(all_rows), fractal_side));
  if (high * blocks.size() * fractal_bytes > capacity_of(dst.memory))
    fault(core, at, "out of bounds: ", all_rows.size(), " rows of ", blocks.size(),
          " data blocks do not fit in ", dst.memory);

  // The fractals of that part, a row of them after another. A row holds whole squares.
  const Issued by = core.issue(Pipe::mte1, at);
  const bool is_turned = transposes || dst.memory == Memory::l0b;
  const std::uint64_t in_square = is_turned ? square.fractals() : 1;
  const std::uint64_t wide = (blocks.size() + in_square - 1) / in_square * in_square;
  const Storage part(high * wide * fractal_bytes);
  const UnfoldedImage image(*this, map);
  const Storage strip(high * fractal_bytes);
  for (std::uint64_t j = 0; j < blocks.size(); ++j) {
    strip.at(0).mark(strip.size(), false);
    read_strip(core, *this, image, all_rows, blocks[j], strip.at(0), by);
    for (std::uint64_t i = 0; i < high; ++i)
      part.at((i * wide + j) * fractal_bytes).assign(strip.at(i * fractal_bytes), fractal_bytes);
  }
  record_cycles(core, costs::load_from_l1(dst.memory, part.size()));
  if (!is_turned) return write(core, dst, 0, part.at(0), part.size(), by);

  // L0A has the fractals along K next to each other, and L0B those across it.
  const Storage turned(in_square * fractal_bytes);
  const std::uint64_t along_k = to_unsigned(ceil_div(std::ssize(all_rows), square.width));
  for (std::uint64_t k = 0; k < along_k; ++k) {
    for (std::uint64_t j = 0; j < wide / in_square; ++j) {
      square.transpose(part.at((k / in_square * wide + j * in_square) * fractal_bytes),
                       turned.at(0));
      const std::uint64_t place =
          dst.memory == Memory::l0a ? j * high * in_square + k : k * (wide / in_square) + j;
      // An odd block of 32-bit elements fills only half of its fractal.
      const std::uint64_t bytes =
          fractal_bytes * std::min(in_square, blocks.size() - j * in_square) / in_square;
      write(core, dst, place * fractal_bytes, turned.at(k % in_square * fractal_bytes), bytes, by);
    }
  }
}

}  // namespace wavetile::sim
