#include "cube_math.h"

#include "numbers.h"

namespace wavetile::sim {
namespace {

constexpr std::int64_t fractal_side = 16;
// A kernel with no vector cores also has the bytes that the system otherwise keeps.
constexpr std::int64_t whole_l1_bytes = std::int64_t{512} * 1024;
constexpr auto float_bytes = static_cast<std::int64_t>(sizeof(float));

/// A panel's values, checked and recorded as read.
class Panel {
 public:
  Panel(const PanelShape& shape, std::int64_t k, const Issued& by)
      : shape_(shape), size_(static_cast<std::int64_t>(size_of(shape.start.type))) {
    Core& core = Core::current();
    const Rows rows = shape.k_is_contiguous ? matrix_rows(0, shape.breadth, k, shape.pitch, size_)
                                            : matrix_rows(0, k, shape.breadth, shape.pitch, size_);
    for (std::uint64_t row = shape.is_checked ? 1 : rows.count; row-- > 0;) {
      const Bytes elements =
          core.access(shape.start, row * rows.pitch, rows.bytes, Access::read, by);
      if (!elements.all_written(rows.bytes))
        core.fault(by.at, "the product depends on memory that was never written");
      values_ = elements.values;
    }
  }

  double at(std::int64_t across, std::int64_t k) const {
    const std::int64_t index =
        shape_.k_is_contiguous ? across * shape_.pitch + k : k * shape_.pitch + across;
    return decode(shape_.start.type, values_ + index * size_);
  }

 private:
  PanelShape shape_;
  std::int64_t size_;
  const std::uint8_t* values_ = nullptr;
};

/// Adds K from `first` to `last` to a tile, as exact dot products that are rounded once.
/// `scratch` has a row for each of those, and one more.
void accumulate(const Panel& a, const Panel& b, std::int64_t first, std::int64_t last,
                std::int64_t columns, std::vector<double>& scratch, std::vector<float>& tile) {
  double* const dots = scratch.data();
  double* const right = dots + columns;
  for (std::int64_t k = first; k < last; ++k) {
    for (std::int64_t j = 0; j < columns; ++j) right[(k - first) * columns + j] = b.at(j, k);
  }
  for (std::int64_t i = 0; i * columns < std::ssize(tile); ++i) {
    float* const sums = tile.data() + i * columns;
    std::copy_n(sums, columns, dots);
    for (std::int64_t k = first; k < last; ++k) {
      const double left = a.at(i, k);
      // Rolled up, it takes half as long again wherever it happens to straddle a cache line.
#pragma GCC unroll 4
      for (std::int64_t j = 0; j < columns; ++j) dots[j] += left * right[(k - first) * columns + j];
    }
    std::transform(dots, dots + columns, sums, [](double sum) { return static_cast<float>(sum); });
  }
}

}  // namespace

void check_tiling(const TCubeTiling& tiling, std::int64_t size, const Instruction& at) {
  const Core& core = Core::current();
  const auto require_multiple = [&](std::int64_t base, std::int64_t multiple) {
    if (base <= 0 || base % multiple != 0)
      core.fault(at, "out of range: a base size is ", base, "; it must be a positive multiple of ",
                 multiple);
  };
  require_multiple(tiling.baseM, fractal_side);
  require_multiple(tiling.baseN, fractal_side);
  require_multiple(tiling.baseK, static_cast<std::int64_t>(unit_bytes) / size);
  const auto holds_steps = [](std::int64_t depth, std::int64_t steps) {
    return steps > 0 && depth > 0 && depth % steps == 0;
  };
  require(tiling.stepM > 0 &&
              holds_steps(tiling.depthA1, std::int64_t{tiling.stepM} * tiling.stepKa) &&
              tiling.stepN > 0 &&
              holds_steps(tiling.depthB1, std::int64_t{tiling.stepN} * tiling.stepKb),
          "out of range: depthA1 and depthB1 must be multiples of the product of their steps", at);

  const std::int64_t a_block = size * tiling.baseM * tiling.baseK;
  const std::int64_t b_block = size * tiling.baseN * tiling.baseK;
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
std::vector<float> multiply_panels(const PanelShape& a, const PanelShape& b, std::int64_t k,
                                   const std::optional<Global>& bias, const Issued& by) {
  const Core& core = Core::current();
  const Panel left(a, k, by);
  const Panel right(b, k, by);
  std::optional<Panel> offsets;
  if (bias) offsets.emplace(PanelShape{*bias, 0, b.breadth, false}, 1, by);
  std::vector<float> tile(static_cast<std::size_t>(a.breadth * b.breadth));
  if (core.grid.settings.skips_products) return tile;

  for (std::int64_t i = 0; offsets && i < std::ssize(tile); ++i)
    tile[static_cast<std::size_t>(i)] = static_cast<float>(offsets->at(i % b.breadth, 0));
  const auto step = static_cast<std::int64_t>(unit_bytes / size_of(a.start.type));
  std::vector<double> scratch(static_cast<std::size_t>((step + 1) * b.breadth));
  for (std::int64_t first = 0; first < k; first += step) {
    core.unwind_if_abandoned();
    accumulate(left, right, first, std::min(first + step, k), b.breadth, scratch, tile);
  }
  return tile;
}

}  // namespace wavetile::sim
