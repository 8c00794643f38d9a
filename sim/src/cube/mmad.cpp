// Mmad. It works on whole fractals, so the rows and columns past M and N are multiplied too. A sum
// counts as written only if its whole row of A and column of B are.
#include "cube/arithmetic.h"
#include "cube/operands.h"
#include "cube/sums.h"
#include "timing/costs.h"

namespace wavetile::sim {
namespace {

/// Whether an Mmad takes so long that the next cannot overtake it. The manual says so of ten
/// fractals of C. Its samples also count each pass along K.
bool keeps_order(const Core& core, const request::Mmad& mmad) {
  constexpr std::int64_t enough = 10;
  const std::int64_t fractals = ceil_div(mmad.m, fractal_side) * ceil_div(mmad.n, fractal_side);
  const std::int64_t passes = core.enforces(Rule::barrier_after_small_mmad)
                                  ? 1
                                  : ceil_div(mmad.k, elements_per_block(mmad.a.type));
  return (fractals - 1) * passes + 1 >= enough;
}

/// A factor in L0A or L0B. A line is a row of A, or a column of B.
struct StoredFactor {
  std::int64_t index(std::int64_t line, std::int64_t term) const {
    return line / fractal_side * line_stride + line % fractal_side * width +
           term / width * term_stride + term % width;
  }
  double at(std::int64_t line, std::int64_t term) const {
    return factor_at(type, bytes.values, index(line, term));
  }
  bool is_written(std::int64_t line, std::int64_t term) const {
    return is_factor_written(type, bytes, index(line, term));
  }

  Bytes bytes;
  Type type;
  bool is_all_written;
  std::int64_t lines;
  std::int64_t line_stride;  ///< These two are between fractals, in elements.
  std::int64_t term_stride;
  std::int64_t width = elements_per_block(type);
};

/// With one row, A is a plain vector.
StoredFactor read_a(Core& core, const request::Mmad& mmad, const Issued& by) {
  const Type type = mmad.a.type;
  const std::int64_t width = elements_per_block(type);
  const std::int64_t fractal = fractal_side * width;
  const std::int64_t deep = ceil_div(mmad.k, width);
  const bool comes_in_pairs = mmad.is_sparse || (mmad.pads_k_to_16 && type == Type::float32);
  const std::int64_t pitch = round_up(deep, comes_in_pairs ? 2 : 1);
  const std::int64_t high = ceil_div(mmad.m, fractal_side);
  const std::uint64_t count = mmad.m == 1 ? to_unsigned(bytes_of(type, mmad.k))
                                          : to_unsigned((high - 1) * pitch + deep) * fractal_bytes;
  const Bytes bytes = core.access(mmad.a, 0, count, Access::read, by);
  if (mmad.m == 1) return {bytes, type, bytes.all_written(count), 1, 0, width};
  return {bytes, type, bytes.all_written(count), high * fractal_side, pitch * fractal, fractal};
}

StoredFactor read_b(Core& core, const request::Mmad& mmad, const Issued& by) {
  const std::int64_t width = elements_per_block(mmad.b.type);
  const std::int64_t wide = ceil_div(mmad.n, fractal_side);
  const std::uint64_t count =
      to_unsigned(ceil_div(mmad.k, mmad.is_sparse ? 2 * width : width) * wide) * fractal_bytes;
  const Bytes bytes = core.access(mmad.b, 0, count, Access::read, by);
  return {bytes,
          mmad.b.type,
          bytes.all_written(count),
          wide * fractal_side,
          fractal_side * width,
          wide * fractal_side * width};
}

Factors decode_factors(const Core& core, const request::Mmad& mmad, const StoredFactor& a,
                       const StoredFactor& b) {
  Factors factors(a.type, a.lines, b.lines, mmad.k);
  for (std::int64_t row = 0; row < a.lines; ++row) {
    for (std::int64_t term = 0; term < mmad.k; ++term) factors.a_at(row, term) = a.at(row, term);
  }
  if (!mmad.is_sparse) {
    for (std::int64_t term = 0; term < mmad.k; ++term) {
      for (std::int64_t column = 0; column < b.lines; ++column)
        factors.b_at(term, column) = b.at(column, term);
    }
    return factors;
  }
  require(core.sparse_index.has_value(), "a sparse B must come from LoadDataWithSparse", mmad.at);
  const std::uint8_t* index = core.sparse_index->at(mmad.b.offset / 4).values;
  for (std::int64_t kept = 0; kept < round_up(mmad.k, 4) / 2; ++kept) {
    for (std::int64_t column = 0; column < b.lines; ++column) {
      const std::int64_t term = kept / 2 * 4 + place_of_kept_term(index, b.index(column, kept));
      if (term < mmad.k) factors.b_at(term, column) += b.at(column, kept);
    }
  }
  return factors;
}

/// Returns the lines of `factor` that lack a term. An integer times 0 is 0, so a term that `other`
/// has only zeros for is not needed. A float is, since it could be NaN.
std::vector<std::int64_t> incomplete_lines(const StoredFactor& factor, const StoredFactor* other,
                                           std::int64_t terms) {
  const auto is_only_zeros = [&](std::int64_t term) {
    bool has_zero = false;
    for (std::int64_t line = 0; line < other->lines; ++line) {
      if (!other->is_written(line, term)) continue;
      if (other->at(line, term) != 0) return false;
      has_zero = true;
    }
    return has_zero;
  };
  std::vector<std::int64_t> needed;
  for (std::int64_t term = 0; !factor.is_all_written && term < terms; ++term) {
    if (other == nullptr || !is_only_zeros(term)) needed.push_back(term);
  }
  std::vector<std::int64_t> lines;
  for (std::int64_t line = 0; line < factor.lines; ++line) {
    if (!std::ranges::all_of(needed,
                             [&](std::int64_t term) { return factor.is_written(line, term); }))
      lines.push_back(line);
  }
  return lines;
}

void spread_unwritten(const request::Mmad& mmad, const StoredFactor& a, const StoredFactor& b,
                      const StoredSums& c) {
  const bool zeros_count = is_integer(a.type) && !mmad.is_sparse;
  for (const std::int64_t row : incomplete_lines(a, zeros_count ? &b : nullptr, mmad.k)) {
    for (std::int64_t column = 0; column < b.lines; column += fractal_side)
      c.at(row, column).mark(row_of_sums_bytes, false);
  }
  for (const std::int64_t column :
       incomplete_lines(b, zeros_count ? &a : nullptr, mmad.is_sparse ? mmad.k / 2 : mmad.k)) {
    for (std::int64_t row = 0; row < a.lines; ++row) c.at(row, column).mark(sum_bytes, false);
  }
}

}  // namespace

void request::Mmad::execute() const {
  if (!runs_on_cube_core(at)) return;
  Core& core = check_request(*this);
  report_sums(core, c, "dst", at);
  report_operand(core, a, "fm", {Memory::l0a}, at);
  report_operand(core, b, "filter", {Memory::l0b}, at);
  if (bias != nullptr) report_operand(core, *bias, "bias", {Memory::bias_table, Memory::l0c}, at);
  if (m == 0 || n == 0 || k == 0) return;
  const std::uint64_t c_bytes = StoredSums::bytes_for(m, n);
  const Issued by = issue_under_unit_flag(core, Pipe::cube, unit_flag,
                                          std::array{Rows{c.offset, 1, c_bytes}}, at);
  const StoredFactor left = read_a(core, *this, by);
  const StoredFactor right = read_b(core, *this, by);
  std::optional<Bytes> offsets;
  if (start == Start::bias) {
    const Local table = bias != nullptr ? *bias : core.rest_of(Memory::bias_table, 0, c.type);
    offsets = core.access(table, 0, to_unsigned(n) * sum_bytes, Access::read, by);
  }
  if (start == Start::sums) core.access(c, 0, c_bytes, Access::read, by);
  const Bytes in_l0c = core.access(c, 0, c_bytes, Access::write, by);
  const Hf32& hf32 = core.registers.cube.hf32;
  record_cycles(core, costs::mmad(m, n, is_sparse ? ceil_div(k, 2) : k, a.type, hf32.is_on));
  if (keeps_order(core, *this)) core.clocks.barrier(Pipe::cube);

  const StoredSums sums(in_l0c, c.type, m);
  if (start != Start::sums) {
    std::memset(in_l0c.values, 0, c_bytes);
    in_l0c.mark(c_bytes, false);
    sums.mark(left.lines, right.lines);
  }
  for (std::int64_t row = 0; offsets && row < left.lines; ++row) {
    for (std::int64_t column = 0; column < right.lines; column += fractal_side)
      sums.at(row, column).assign(*offsets + to_unsigned(column) * sum_bytes, row_of_sums_bytes);
  }
  if (core.grid.settings.skips_products) return;
  std::vector<double> values(to_unsigned(left.lines * right.lines));
  sums.load(values, right.lines);
  Factors factors = decode_factors(core, *this, left, right);
  multiply_add(factors, hf32, values);
  sums.store(values, right.lines);
  spread_unwritten(*this, left, right, sums);
}

}  // namespace wavetile::sim
