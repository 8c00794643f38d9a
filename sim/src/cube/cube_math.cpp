#include "cube/cube_math.h"

#include <bit>

#include "machine/numbers.h"

namespace wavetile::sim {
namespace {

// A kernel with no vector cores also has the bytes that the system otherwise keeps.
constexpr std::int64_t whole_l1_bytes = std::int64_t{512} * 1024;
constexpr auto float_bytes = static_cast<std::int64_t>(sizeof(float));

/// Checks and records the reading of the first `count` of those rows. Returns the first.
const std::uint8_t* read_rows(const Global& start, const Rows& rows, std::uint64_t count,
                              const Issued& by) {
  Core& core = Core::current();
  const std::uint8_t* values = nullptr;
  for (std::uint64_t row = count; row-- > 0;) {
    const Bytes elements = core.access(start, row * rows.pitch, rows.bytes, Access::read, by);
    if (!elements.all_written(rows.bytes))
      core.fault(by.at, "the product depends on memory that was never written");
    values = elements.values;
  }
  return values;
}

class Panel {
 public:
  Panel(const PanelShape& shape, std::int64_t k, const Issued& by) : shape_(shape) {
    const Rows rows = shape.terms(0, k);
    values_ = read_rows(shape.matrix.start, rows, shape.is_checked ? 1 : rows.count, by);
    if (!shape.is_sparse()) return;
    const Rows bits = shape.places.block(0, 0, shape.breadth, ceil_div(k, 8));
    places_ = read_rows(shape.places.start, bits, bits.count, by);
  }

  double at(std::int64_t across, std::int64_t k) const {
    if (places_ == nullptr) return shape_.k_is_contiguous ? stored(across, k) : stored(k, across);
    // Of each four, the first that is kept is among the first three, and the second the last three.
    const std::int64_t group = k / 4;
    const int pair = places_[shape_.places.index(across, group / 2)] >> (group % 2 * 4);
    return (k % 4 == (pair & 3) ? stored(across, 2 * group) : 0) +
           (k % 4 == (pair >> 2 & 3) + 1 ? stored(across, 2 * group + 1) : 0);
  }

 private:
  double stored(std::int64_t row, std::int64_t column) const {
    const Type type = shape_.matrix.start.type;
    const std::int64_t index = shape_.matrix.index(row, column);
    if (type != Type::int4) return decode(type, values_ + bytes_of(type, index));
    return ((values_[index / 2] >> (index % 2 * 4) & 15) ^ 8) - 8;
  }

  PanelShape shape_;
  const std::uint8_t* values_;
  const std::uint8_t* places_ = nullptr;
};

/// Adds K from `first` to `last` to a tile, as exact dot products. Those of floats are then
/// rounded. `right` has room for a row of the tile for each of those terms.
void accumulate(const Panel& a, const Panel& b, std::int64_t first, std::int64_t last,
                std::int64_t columns, bool rounds, double* right, std::vector<double>& tile) {
  for (std::int64_t k = first; k < last; ++k) {
    for (std::int64_t j = 0; j < columns; ++j) right[(k - first) * columns + j] = b.at(j, k);
  }
  for (std::int64_t i = 0; i * columns < std::ssize(tile); ++i) {
    double* const sums = tile.data() + i * columns;
    for (std::int64_t k = first; k < last; ++k) {
      const double left = a.at(i, k);
      // Rolled up, it takes half as long again wherever it happens to straddle a cache line.
#pragma GCC unroll 4
      for (std::int64_t j = 0; j < columns; ++j) sums[j] += left * right[(k - first) * columns + j];
    }
    for (std::int64_t j = 0; rounds && j < columns; ++j) sums[j] = static_cast<float>(sums[j]);
  }
}

}  // namespace

void check_tiling(const TCubeTiling& tiling, Type factors, const Instruction& at) {
  const Core& core = Core::current();
  const auto require_multiple = [&](std::int64_t base, std::int64_t multiple) {
    if (base <= 0 || base % multiple != 0)
      core.fault(at, "out of range: a base size is ", base, "; it must be a positive multiple of ",
                 multiple);
  };
  require_multiple(tiling.baseM, fractal_side);
  require_multiple(tiling.baseN, fractal_side);
  require_multiple(tiling.baseK, elements_in_a_unit(factors));
  const auto holds_steps = [](std::int64_t depth, std::int64_t steps) {
    return steps > 0 && depth > 0 && depth % steps == 0;
  };
  require(tiling.stepM > 0 &&
              holds_steps(tiling.depthA1, std::int64_t{tiling.stepM} * tiling.stepKa) &&
              tiling.stepN > 0 &&
              holds_steps(tiling.depthB1, std::int64_t{tiling.stepN} * tiling.stepKb),
          "out of range: depthA1 and depthB1 must be multiples of the product of their steps", at);

  const std::int64_t a_block = bytes_of(factors, tiling.baseK) * tiling.baseM;
  const std::int64_t b_block = bytes_of(factors, tiling.baseK) * tiling.baseN;
  const std::int64_t bias = tiling.isBias != 0 ? float_bytes * tiling.baseN : 0;
  const auto require_fit = [&](const char* memory, std::int64_t needed, std::int64_t capacity) {
    if (needed > capacity)
      core.fault(at, memory, " overflow: the tiling needs ", needed, " bytes, and there are ",
                 capacity);
  };
  require_fit("L0A", a_block * tiling.dbL0A, l0_operand_bytes);
  require_fit("L0B", b_block * tiling.dbL0B, l0_operand_bytes);
  require_fit("L0C", float_bytes * tiling.baseM * tiling.baseN * tiling.dbL0C, l0_result_bytes);
  require_fit("bias table", bias, bias_table_bytes);
  require_fit("L1", a_block * tiling.depthA1 + b_block * tiling.depthB1 + bias,
              core.grid.type == KernelType::cube_only ? whole_l1_bytes : l1_bytes);
}

// The vendor does not publish the cube's rounding. This takes each 32 bytes of K as one exact dot
// product, rounded once as it is added to the float sum in L0C.
std::vector<double> multiply_panels(const PanelShape& a, const PanelShape& b, std::int64_t k,
                                    const std::optional<Global>& bias, const Issued& by) {
  const Core& core = Core::current();
  const Panel left(a, k, by);
  const Panel right(b, k, by);
  std::optional<Panel> offsets;
  if (bias) offsets.emplace(PanelShape{{*bias, 0}, b.breadth, false}, 1, by);
  std::vector<double> tile(static_cast<std::size_t>(a.breadth * b.breadth));
  if (core.grid.settings.skips_products) return tile;

  for (std::int64_t i = 0; offsets && i < std::ssize(tile); ++i)
    tile[static_cast<std::size_t>(i)] = offsets->at(i % b.breadth, 0);
  const Type factors = a.matrix.start.type;
  const std::int64_t step = elements_in_a_unit(factors);
  std::vector<double> scratch(static_cast<std::size_t>(step * b.breadth));
  for (std::int64_t first = 0; first < k; first += step) {
    core.unwind_if_abandoned();
    accumulate(left, right, first, std::min(first + step, k), b.breadth, !is_integer(factors),
               scratch.data(), tile);
  }
  return tile;
}

// A code's low word has the top 19 bits of a float scale. Its 9 bits from 37 on are a signed
// offset, which only int8 takes.
void quantise(std::span<double> tile, std::int64_t column, std::int64_t columns,
              const Cube::Quantisation& codes, Type result, const Issued& by) {
  if (std::holds_alternative<std::monostate>(codes)) return;
  std::vector<std::uint64_t> each(static_cast<std::size_t>(columns));
  if (const auto* vector = std::get_if<Global>(&codes)) {
    const Rows row{0, 1, each.size() * sizeof(std::uint64_t)};
    std::memcpy(each.data(), read_rows(advanced(*vector, column), row, 1, by), row.bytes);
  } else {
    std::ranges::fill(each, std::get<std::uint64_t>(codes));
  }
  for (std::size_t i = 0; i < tile.size(); ++i) {
    const std::uint64_t code = each[i % each.size()];
    tile[i] *= std::bit_cast<float>(static_cast<std::uint32_t>(code) & 0xFFFFE000U);
    if (result == Type::int8) tile[i] += static_cast<int>((code >> 37U & 511U) ^ 256U) - 256;
  }
}

}  // namespace wavetile::sim
