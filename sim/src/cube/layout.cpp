// Where a Matmul's matrices and tiles lie.
#include "cube/panels.h"

namespace wavetile::sim {
namespace {

constexpr std::int64_t max_short_row = 65535;

StoredMatrix in_strips(const Global& start, std::int64_t rows, std::int64_t strip_columns) {
  return {start, round_up(rows, fractal_side) * strip_columns, strip_columns};
}

StoredMatrix whole_factor(const Cube::MatmulType& factor, const Tensor& elements, std::int64_t rows,
                          std::int64_t columns) {
  const Global start = start_of(elements);
  return factor.is_nz ? in_strips(start, rows, elements_per_block(factor.type))
                      : StoredMatrix{start, columns};
}

}  // namespace

StoredMatrix StoredMatrix::from(std::int64_t row, std::int64_t column) const {
  const std::int64_t first = index(row, column);
  return {advanced(start, start.type == Type::int4 ? first / 2 : first), pitch, strip_columns};
}

Rows StoredMatrix::block(std::int64_t row, std::int64_t column, std::int64_t rows,
                         std::int64_t columns) const {
  const auto bytes = [&](std::int64_t elements) {
    return static_cast<std::uint64_t>(bytes_of(start.type, elements));
  };
  const bool is_nz = strip_columns > 0;
  return {bytes(index(row, column)),
          static_cast<std::uint64_t>(is_nz ? ceil_div(columns, strip_columns) : rows),
          bytes(is_nz ? rows * strip_columns : columns), bytes(pitch)};
}

StoredMatrix matrix_of_batch(const StoredMatrix& first, Cube::Layout layout,
                             const BatchSizes& sizes, std::int64_t index) {
  const auto [b, s, heads, d] = sizes;
  switch (layout) {
    case Cube::Layout::bsngd:
      return {advanced(first.start, (index / heads * s * heads + index % heads) * d), heads * d};
    case Cube::Layout::sbngd: return {advanced(first.start, index * d), b * heads * d};
    default: return {advanced(first.start, index * s * d), first.pitch, first.strip_columns};
  }
}

Cube::Operands Cube::checked_operands(const Instruction& at) const {
  require(a_ && b_, "SetTensorA and SetTensorB must come first", at);
  // L1 holds only the core's own part of a factor.
  const auto shape_of = [&](const Factor& factor) {
    const auto* local = std::get_if<Local>(&factor.elements);
    return local != nullptr && local->memory == Memory::l1 ? OrgShape{m_, n_, k_, k_, n_}
                                                           : org_shape_;
  };
  const OrgShape a = shape_of(*a_);
  const OrgShape b = shape_of(*b_);
  const std::int64_t kb = sparse_index_ ? b.kb / 2 : b.kb;
  const Operands operands{a_->transposed ? whole_factor(config_.a, a_->elements, a.ka, a.m)
                                         : whole_factor(config_.a, a_->elements, a.m, a.ka),
                          b_->transposed ? whole_factor(config_.b, b_->elements, b.n, kb)
                                         : whole_factor(config_.b, b_->elements, kb, b.n),
                          bias_, sparse_index_};
  for (const StoredMatrix& factor : {operands.a, operands.b}) {
    require(factor.pitch <= max_short_row || factor.strip_columns > 0 || config_.intrinsics_check,
            "out of range: rows of more than 65535 elements need intrinsicsCheck", at);
  }
  require(!sparse_index_ || b_->transposed, "out of range: a sparse B must be transposed", at);
  const Type result = config_.c.type;
  const bool is_scaled =
      result == Type::int8 || (result == Type::half && is_integer(config_.a.type));
  require(!is_scaled || quantisation_.index() > 0,
          "this type of result needs SetQuantScalar or SetQuantVector", at);
  return operands;
}

StoredMatrix Cube::whole_result(const Global& c) const {
  const std::int64_t block = elements_per_block(c.type);
  if (config_.c.is_nz)
    return in_strips(c, org_shape_.m,
                     config_.channel_split ? block : std::max(block, fractal_side));
  return {c, round_up(org_shape_.c_columns, config_.c.has_padded_rows ? block : 1)};
}

StoredMatrix Cube::packed_result(const Tile& tile, const Global& c) const {
  if (config_.c.is_nz) return in_strips(c, tile.rows, whole_result(c).strip_columns);
  return {c, round_up(tile.columns, config_.c.has_padded_rows ? elements_per_block(c.type) : 1)};
}

// Going down M first, the order is, outermost first: groups of stepN columns of tiles, M, and the
// columns of the group. Going along N first mirrors that.
std::vector<Cube::Tile> Cube::tiles_in_order() const {
  const bool m_first = tiling_->iterateOrder == 0;
  std::int64_t along = ceil_div(m_, tiling_->baseM);
  std::int64_t across = ceil_div(n_, tiling_->baseN);
  if (!m_first) std::swap(along, across);
  const std::int64_t step = m_first ? tiling_->stepN : tiling_->stepM;
  const std::int64_t terms = config_.partial_output ? tiling_->baseK : k_;
  std::vector<Tile> tiles;
  for (std::int64_t round = 0; round < along * across; ++round) {
    const std::int64_t group_start = round / (along * step) * step;
    const std::int64_t width = std::min(step, across - group_start);
    std::int64_t row = round % (along * step) / width;
    std::int64_t column = group_start + round % (along * step) % width;
    if (!m_first) std::swap(row, column);
    if (config_.policy == (row < column ? Policy::lower_triangle : Policy::upper_triangle) &&
        row != column)
      continue;
    row *= tiling_->baseM;
    column *= tiling_->baseN;
    for (std::int64_t first = 0; first < k_; first += terms) {
      tiles.push_back({row, column, std::min<std::int64_t>(tiling_->baseM, m_ - row),
                       std::min<std::int64_t>(tiling_->baseN, n_ - column), first,
                       std::min(terms, k_ - first)});
    }
  }
  return tiles;
}

}  // namespace wavetile::sim
