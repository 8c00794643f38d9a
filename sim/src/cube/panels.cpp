#include "cube/panels.h"

#include <bit>

#include "checks/all_checks.h"

namespace wavetile::sim {
namespace {

/// Reports that the cube reads the first `count` of those rows, and returns the start of the first.
const std::uint8_t* read_rows(const Global& start, const Rows& rows, std::uint64_t count,
                              const Issued& by) {
  Core& core = Core::current();
  const std::uint8_t* values = nullptr;
  for (std::uint64_t row = count; row-- > 0;) {
    const Bytes elements = core.access(start, row * rows.pitch, rows.bytes, Access::read, by);
    notify(core, event::GmValueUsed{elements, start.address + row * rows.pitch, rows.bytes,
                                    "the product", by.at});
    values = elements.values;
  }
  return values;
}

class Panel {
 public:
  Panel(const PanelShape& shape, std::int64_t k, const Issued& by) : shape_(shape) {
    const Rows rows = shape.terms(0, k);
    values_ = read_rows(shape.matrix.start, rows, shape.was_read ? 1 : rows.count, by);
    if (!shape.is_sparse()) return;
    const Rows bits = shape.sparse_index.block(0, 0, shape.breadth, ceil_div(k, 8));
    sparse_index_ = read_rows(shape.sparse_index.start, bits, bits.count, by);
  }

  double at(std::int64_t across, std::int64_t k) const {
    if (sparse_index_ == nullptr)
      return shape_.k_is_contiguous ? stored(across, k) : stored(k, across);
    // A sparse factor keeps two of each four terms. Two bits give the place of each: from 0 to 2
    // for the first, and from 1 to 3 for the second.
    const std::int64_t group = k / 4;
    const int pair = sparse_index_[shape_.sparse_index.index(across, group / 2)] >> (group % 2 * 4);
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
  const std::uint8_t* sparse_index_ = nullptr;
};

/// Adds the terms of K from `first` to `last` to a tile's accumulators, as exact dot products, and
/// then rounds each to float if `rounds`. `right` is scratch for B's rows of those terms.
void accumulate(const Panel& a, const Panel& b, std::int64_t first, std::int64_t last,
                std::int64_t columns, bool rounds, double* right, std::vector<double>& tile) {
  for (std::int64_t k = first; k < last; ++k) {
    for (std::int64_t j = 0; j < columns; ++j) right[(k - first) * columns + j] = b.at(j, k);
  }
  for (std::int64_t i = 0; i * columns < std::ssize(tile); ++i) {
    double* const accumulators = tile.data() + i * columns;
    for (std::int64_t k = first; k < last; ++k) {
      const double left = a.at(i, k);
      // Unless it is unrolled, this loop is 1.5 times slower when its code straddles a cache line.
#pragma GCC unroll 4
      for (std::int64_t j = 0; j < columns; ++j)
        accumulators[j] += left * right[(k - first) * columns + j];
    }
    for (std::int64_t j = 0; rounds && j < columns; ++j)
      accumulators[j] = static_cast<float>(accumulators[j]);
  }
}

}  // namespace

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
  const std::int64_t step = elements_per_block(factors);
  std::vector<double> scratch(static_cast<std::size_t>(step * b.breadth));
  for (std::int64_t first = 0; first < k; first += step) {
    core.unwind_if_abandoned();
    accumulate(left, right, first, std::min(first + step, k), b.breadth, !is_integer(factors),
               scratch.data(), tile);
  }
  return tile;
}

// The low 32 bits of a code are a float scale, of which the top 19 count. Bits 37 to 45 are a
// signed offset, which only an int8 result takes.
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
