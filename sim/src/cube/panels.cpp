#include "cube/panels.h"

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
  Panel(const PanelShape& shape, std::int64_t k, const Work& work) : shape_(shape) {
    const Rows rows = shape.terms(0, k);
    if (shape.brought) {
      values_ = shape.brought->at(0).values;
    } else if (shape.local != nullptr) {
      const Bytes elements = Core::current().access(*shape.local, shape.matrix.start.address,
                                                    rows.end(), Access::read, work.from_l1);
      require_written(elements, shape.matrix, shape.k_is_contiguous ? shape.breadth : k,
                      shape.k_is_contiguous ? k : shape.breadth, work.from_l1.at);
      values_ = elements.values;
    } else {
      values_ = read_rows(shape.matrix.start, rows, shape.was_read ? 1 : rows.count, work.from_gm);
    }
    if (!shape.is_sparse()) return;
    const Rows bits = shape.sparse_index.block(0, 0, shape.breadth, ceil_div(k, 8));
    sparse_index_ = read_rows(shape.sparse_index.start, bits, bits.count, work.from_gm);
  }

  double at(std::int64_t across, std::int64_t k) const {
    if (sparse_index_ == nullptr)
      return shape_.k_is_contiguous ? stored(across, k) : stored(k, across);
    const std::uint8_t* index = sparse_index_ + shape_.sparse_index.index(across, k / 8);
    double value = 0;
    for (const std::int64_t kept : {k / 4 * 2, k / 4 * 2 + 1}) {
      if (place_of_kept_term(index, kept % 4) == k % 4) value += stored(across, kept);
    }
    return value;
  }

 private:
  double stored(std::int64_t row, std::int64_t column) const {
    return factor_at(shape_.matrix.start.type, values_, shape_.matrix.index(row, column));
  }

  const PanelShape& shape_;
  const std::uint8_t* values_;
  const std::uint8_t* sparse_index_ = nullptr;
};

}  // namespace

Global start_of(const Tensor& tensor) {
  const auto* global = std::get_if<Global>(&tensor);
  return global != nullptr ? *global : Global{.type = type_of(tensor)};
}

void require_written(const Bytes& elements, const StoredMatrix& matrix, std::int64_t rows,
                     std::int64_t columns, const Instruction& at) {
  if (elements.all_written(matrix.block(0, 0, rows, columns).end())) return;
  bool is_written = true;
  for (std::int64_t i = 0; i < rows * columns; ++i)
    is_written &=
        is_factor_written(matrix.start.type, elements, matrix.index(i / columns, i % columns));
  notify(Core::current(), event::LocalValueUsed{is_written, "the product", at});
}

std::vector<double> start_tile(std::int64_t rows, std::int64_t columns,
                               const std::optional<PanelShape>& bias, const Work& work) {
  std::vector<double> tile(static_cast<std::size_t>(rows * columns));
  if (!bias) return tile;
  const Panel offsets(*bias, 1, work);
  if (Core::current().grid.settings.skips_products) return tile;
  for (std::int64_t i = 0; i < std::ssize(tile); ++i)
    tile[static_cast<std::size_t>(i)] = offsets.at(i % columns, 0);
  return tile;
}

void multiply_panels(const PanelShape& a, const PanelShape& b, std::int64_t k, const Hf32& hf32,
                     const Work& work, std::span<double> tile) {
  const Core& core = Core::current();
  const Panel left(a, k, work);
  const Panel right(b, k, work);
  if (core.grid.settings.skips_products) return;
  // A whole number of any type's data blocks, and few enough terms to stay in the host's cache.
  constexpr std::int64_t slice = 64;
  for (std::int64_t first = 0; first < k; first += slice) {
    core.unwind_if_abandoned();
    Factors factors(a.matrix.start.type, a.breadth, b.breadth, std::min(slice, k - first));
    for (std::int64_t term = 0; term < factors.k; ++term) {
      for (std::int64_t i = 0; i < factors.m; ++i) factors.a_at(i, term) = left.at(i, first + term);
      for (std::int64_t j = 0; j < factors.n; ++j)
        factors.b_at(term, j) = right.at(j, first + term);
    }
    multiply_add(factors, hf32, tile);
  }
}

void quantise(std::span<double> tile, std::int64_t column, std::int64_t columns,
              const Cube::Quantisation& codes, Type sums, Type result, const Issued& by) {
  if (std::holds_alternative<std::monostate>(codes)) return;
  std::vector<std::uint64_t> each(static_cast<std::size_t>(columns));
  if (const auto* vector = std::get_if<Global>(&codes)) {
    const Rows row{0, 1, each.size() * sizeof(std::uint64_t)};
    std::memcpy(each.data(), read_rows(advanced(*vector, column), row, 1, by), row.bytes);
  } else {
    std::ranges::fill(each, std::get<std::uint64_t>(codes));
  }
  for (std::size_t i = 0; i < tile.size(); ++i)
    tile[i] = scaled(tile[i], sums, each[i % each.size()], result);
}

}  // namespace wavetile::sim
