#include "wavetile/sim/cube.h"

#include "core.h"
#include "numbers.h"

namespace wavetile::sim {
namespace {

using AscendC::tiling::TCubeTiling;

constexpr std::int64_t fractal_side = 16;
constexpr std::int64_t max_short_row = 65535;
constexpr auto float_bytes = static_cast<std::int64_t>(sizeof(float));

std::int64_t ceil_div(std::int64_t value, std::int64_t divisor) {
  return (value + divisor - 1) / divisor;
}

void check_tiling(const Core& core, const TCubeTiling& tiling, std::int64_t size,
                  const Instruction& at) {
  for (const std::int64_t base : {tiling.baseM, tiling.baseN, tiling.baseK}) {
    if (base <= 0 || base % fractal_side != 0) {
      core.fault(at, "out of range: a base size is ", base, "; it must be a positive multiple of ",
                 fractal_side);
    }
  }
  const auto holds_steps = [](std::int64_t depth, std::int64_t steps) {
    return steps > 0 && (depth == steps || depth == 2 * steps);
  };
  require(tiling.stepM > 0 &&
              holds_steps(tiling.depthA1, std::int64_t{tiling.stepM} * tiling.stepKa) &&
              tiling.stepN > 0 &&
              holds_steps(tiling.depthB1, std::int64_t{tiling.stepN} * tiling.stepKb),
          "out of range: depthA1 and depthB1 must be once or twice the product of their steps", at);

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
  require_fit("L1", a_block * tiling.depthA1 + b_block * tiling.depthB1 + bias, l1_bytes);
}

/// Rows of a matrix in GM, checked and recorded as read.
class Panel {
 public:
  Panel(const Global& matrix, std::int64_t pitch, std::int64_t first, std::int64_t rows,
        std::int64_t columns, const Issued& by)
      : type_(matrix.type), size_(static_cast<std::int64_t>(size_of(type_))), pitch_(pitch) {
    Core& core = Core::current();
    const auto bytes = static_cast<std::uint64_t>(columns * size_);
    for (std::int64_t row = rows - 1; row >= 0; --row) {
      const Bytes elements =
          core.access(matrix, static_cast<std::uint64_t>((first + row * pitch) * size_), bytes,
                      Access::read, by);
      if (!elements.all_written(bytes))
        core.fault(by.at, "the product depends on memory that was never written");
      values_ = elements.values;
    }
  }

  double at(std::int64_t row, std::int64_t column) const {
    return decode(type_, values_ + (row * pitch_ + column) * size_);
  }

 private:
  Type type_;
  std::int64_t size_;
  std::int64_t pitch_;
  const std::uint8_t* values_ = nullptr;
};

}  // namespace

void Cube::attach(const TCubeTiling& tiling, const Instruction& at) {
  Core& core = Core::current();
  require(core.grid.type == KernelType::cube_and_two_vectors,
          "deadlock: only a KERNEL_TYPE_MIX_AIC_1_2 kernel has a cube core", at);
  require(core.unified_buffer_used == 0, "it must come before InitBuffer", at);
  require(core.grid.workspace.size() >= system_workspace_bytes,
          "out of bounds: the workspace lacks the GetLibApiWorkSpaceSize bytes that Matmul uses",
          at);
  check_tiling(core, tiling, static_cast<std::int64_t>(size_of(kind_.factors)), at);
  core.has_matmul = true;
  core.grid.matmul_registered_at = at;
  tiling_ = tiling;
  m_ = tiling.singleCoreM;
  n_ = tiling.singleCoreN;
  k_ = tiling.singleCoreK;
}

void Cube::require_idle(const Instruction& at) const {
  require(tiling_.has_value(), "REGIST_MATMUL_OBJ was not called for this object", at);
  require(rounds_done_ == 0, "a product is under way; call End first", at);
}

void Cube::set_a(const Global& a, bool transposed, const Instruction& at) {
  require_idle(at);
  require(!transposed || kind_.may_transpose_a,
          "out of range: A's MatmulType does not allow a transpose", at);
  a_ = {a, transposed};
}

void Cube::set_b(const Global& b, bool transposed, const Instruction& at) {
  require_idle(at);
  require(!transposed || kind_.may_transpose_b,
          "out of range: B's MatmulType does not allow a transpose", at);
  b_ = {b, transposed};
}

void Cube::set_bias(const std::optional<Global>& bias, const Instruction& at) {
  require_idle(at);
  require(!bias || tiling_->isBias != 0, "out of range: the tiling has no bias", at);
  bias_ = bias;
}

void Cube::set_tail(std::int64_t m, std::int64_t n, std::int64_t k, const Instruction& at) {
  require_idle(at);
  const auto set = [&](std::int64_t& size, std::int64_t tail, std::int64_t limit) {
    if (tail == -1) return;
    if (tail < 1 || tail > limit)
      Core::current().fault(at, "out of range: a tail is ", tail, "; it must be from 1 to ", limit);
    size = tail;
  };
  set(m_, m, tiling_->singleCoreM);
  set(n_, n, tiling_->singleCoreN);
  set(k_, k, tiling_->singleCoreK);
}

// Going down M first, the order is, outermost first: groups of stepN columns of tiles, M, and the
// columns of the group. Going along N first mirrors that.
Cube::Tile Cube::tile_of(std::int64_t round) const {
  const bool m_first = tiling_->iterateOrder == 0;
  std::int64_t along = ceil_div(m_, tiling_->baseM);
  std::int64_t across = ceil_div(n_, tiling_->baseN);
  if (!m_first) std::swap(along, across);
  const std::int64_t step = m_first ? tiling_->stepN : tiling_->stepM;
  const std::int64_t group_start = round / (along * step) * step;
  const std::int64_t width = std::min(step, across - group_start);
  std::int64_t row = round % (along * step) / width;
  std::int64_t column = group_start + round % (along * step) % width;
  if (!m_first) std::swap(row, column);
  row *= tiling_->baseM;
  column *= tiling_->baseN;
  return {row, column, std::min<std::int64_t>(tiling_->baseM, m_ - row),
          std::min<std::int64_t>(tiling_->baseN, n_ - column)};
}

bool Cube::iterate(const Instruction& at) {
  require(a_ && b_, "SetTensorA and SetTensorB must come first", at);
  const std::int64_t longest_row = std::max(a_->transposed ? tiling_->M : tiling_->Ka,
                                            b_->transposed ? tiling_->Kb : tiling_->N);
  require(longest_row <= max_short_row || kind_.has_long_rows,
          "out of range: rows of more than 65535 elements need intrinsicsCheck", at);
  ready_.reset();
  if (rounds_done_ == ceil_div(m_, tiling_->baseM) * ceil_div(n_, tiling_->baseN)) return false;
  ready_ = tile_of(rounds_done_++);
  multiply(*ready_, at);
  return true;
}

// The vendor does not publish the cube's rounding. This takes each 32 bytes of K as one exact dot
// product, rounded once as it is added to the float sum in L0C.
void Cube::multiply(const Tile& tile, const Instruction& at) {
  Ordering& ordering = Core::current().ordering;
  // The request leaves on MTE3 behind a barrier, and the scalar pipe waits for the answer.
  ordering.wait(Pipe::scalar, ordering.signal(Pipe::mte3));
  const Issued by = ordering.issue(Pipe::scalar, at);
  const auto [row, column, rows, columns] = tile;
  const Panel a = a_->transposed
                      ? Panel(a_->elements, tiling_->M, row, k_, rows, by)
                      : Panel(a_->elements, tiling_->Ka, row * tiling_->Ka, rows, k_, by);
  const Panel b = b_->transposed
                      ? Panel(b_->elements, tiling_->Kb, column * tiling_->Kb, columns, k_, by)
                      : Panel(b_->elements, tiling_->N, column, k_, columns, by);
  sums_.assign(static_cast<std::size_t>(rows * columns), 0);
  float* const sums = sums_.data();
  if (bias_) {
    const Panel bias(*bias_, 0, column, 1, columns, by);
    for (std::int64_t i = 0; i < rows * columns; ++i)
      sums[i] = static_cast<float>(bias.at(0, i % columns));
  }

  const auto step = static_cast<std::int64_t>(unit_bytes / size_of(kind_.factors));
  std::vector<double> scratch(static_cast<std::size_t>((step + 1) * columns));
  double* const dots = scratch.data();
  double* const right = dots + columns;
  for (std::int64_t first = 0; first < k_; first += step) {
    const std::int64_t depth = std::min(step, k_ - first);
    for (std::int64_t k = 0; k < depth; ++k) {
      for (std::int64_t j = 0; j < columns; ++j)
        right[k * columns + j] = b_->transposed ? b.at(j, first + k) : b.at(first + k, j);
    }
    for (std::int64_t i = 0; i < rows; ++i) {
      std::copy_n(sums + i * columns, columns, dots);
      for (std::int64_t k = 0; k < depth; ++k) {
        const double left = a_->transposed ? a.at(first + k, i) : a.at(i, first + k);
        for (std::int64_t j = 0; j < columns; ++j) dots[j] += left * right[k * columns + j];
      }
      std::transform(dots, dots + columns, sums + i * columns,
                     [](double sum) { return static_cast<float>(sum); });
    }
  }
}

// The tile reaches UB through the workspace, as a copy that fills the whole tensor.
void Cube::fetch(const Local& destination, bool packed, const Instruction& at) {
  Core& core = Core::current();
  require(ready_.has_value(), "there is no tile to get; each needs an Iterate that returned true",
          at);
  const auto [row, column, rows, columns] = *ready_;
  ready_.reset();
  const std::int64_t pitch = packed ? columns : tiling_->N;
  const std::int64_t first = packed ? 0 : row * pitch + column;
  const std::int64_t needed =
      std::max(std::int64_t{tiling_->baseM} * tiling_->baseN, first + (rows - 1) * pitch + columns);
  const std::uint64_t bytes =
      std::max(destination.size, static_cast<std::uint64_t>(needed * float_bytes));
  core.require_unit_alignment(destination, at);
  const Bytes to =
      core.access(destination, 0, bytes, Access::write, core.ordering.issue(Pipe::mte2, at));
  to.mark(bytes, false);
  for (std::int64_t i = 0; i < rows; ++i) {
    (to + static_cast<std::uint64_t>((first + i * pitch) * float_bytes))
        .assign(sums_.data() + i * columns, static_cast<std::uint64_t>(columns * float_bytes));
  }
  core.ordering.wait(Pipe::vector, core.ordering.signal(Pipe::mte2));
}

void Cube::end() {
  rounds_done_ = 0;
  ready_.reset();
}

}  // namespace wavetile::sim
