// The Matmul object's state, and its messages to the cube core.
#include "wavetile/sim/cube.h"

#include <utility>

#include "cube_math.h"
#include "model/costs.h"
#include "model/cube_recorder.h"
#include "numbers.h"

namespace wavetile::sim {
namespace {

constexpr std::int64_t max_short_row = 65535;
// Working ahead, the cube core signals only this many tiles singly, and the rest all at once.
constexpr std::size_t signalled_tiles = 13;

/// The message leaves on MTE3 behind a barrier. What the cube core then does counts as its doing.
Issued send_request(const Instruction& at) {
  Core& core = Core::current();
  core.ordering.drain(Pipe::mte3);
  const Issued request = core.issue(Pipe::mte3, at);
  if (core.grid.type == KernelType::cube_only) return request;
  if (core.recorder) core.recorder->add_cycles(costs::message_to_cube);
  core.ordering.wait(Pipe::scalar, core.ordering.signal(Pipe::mte3));
  return request;
}

/// The scalar pipe waits until the cube core has stored so many tiles.
void await(std::uint32_t stores, const Instruction& at) {
  Core& core = Core::current();
  if (!core.recorder || core.grid.type == KernelType::cube_only) return;
  core.issue(Pipe::scalar, at);
  core.recorder->wait_for(Unit::fixpipe, stores);
}

}  // namespace

Cube::Cube(const Kind& kind) : kind_(kind) {}
Cube::~Cube() { end(); }

void Cube::attach(const TCubeTiling& tiling, bool is_cube_only, const Instruction& at) {
  Core& core = Core::current();
  std::optional<KernelType>& type = core.grid.type;
  if (is_cube_only && type != KernelType::vector_only) type = KernelType::cube_only;
  if (!type) type = KernelType::cube_and_two_vectors;
  require(type >= KernelType::cube_and_two_vectors, "deadlock: a vector kernel has no cube core",
          at);
  check_tiling(tiling, static_cast<std::int64_t>(size_of(kind_.factors)), at);
  if (type != KernelType::cube_only) {
    require(core.grid.workspace.size() >= system_workspace_bytes,
            "out of bounds: the workspace lacks the GetLibApiWorkSpaceSize bytes that Matmul uses",
            at);
    core.has_matmul = true;
    core.grid.matmul_registered_at = at;
  }
  tiling_ = tiling;
  whole_ = {tiling.M, tiling.N, tiling.Ka, tiling.Kb, tiling.N};
  m_ = tiling.singleCoreM;
  n_ = tiling.singleCoreN;
  k_ = tiling.singleCoreK;
}

void Cube::require_idle(const Instruction& at) {
  require(tiling_.has_value(), "REGIST_MATMUL_OBJ was not called for this object", at);
  const bool is_done = stored_ahead_.empty()
                           ? rounds_done_ == 0 || (rounds_done_ == tile_count() && !ready_)
                           : fetched_ahead_ == stored_ahead_.size();
  require(is_done, "a product is under way; get its tiles, or call End", at);
  end();
}

void Cube::set_whole_sizes(const WholeSizes& sizes, const Instruction& at) {
  require_idle(at);
  whole_ = sizes;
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

std::int64_t Cube::tile_count() const {
  return ceil_div(m_, tiling_->baseM) * ceil_div(n_, tiling_->baseN);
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

PanelShape Cube::panel_of_a(const Tile& tile) const {
  if (a_->transposed) return {advanced(a_->elements, tile.row), whole_.m, tile.rows, false};
  return {advanced(a_->elements, tile.row * whole_.ka), whole_.ka, tile.rows, true};
}

PanelShape Cube::panel_of_b(const Tile& tile) const {
  if (!b_->transposed) return {advanced(b_->elements, tile.column), whole_.n, tile.columns, false};
  return {advanced(b_->elements, tile.column * whole_.kb), whole_.kb, tile.columns, true};
}

void Cube::check_factors(const Instruction& at) const {
  require(a_ && b_, "SetTensorA and SetTensorB must come first", at);
  require(
      std::max(panel_of_a({}).pitch, panel_of_b({}).pitch) <= max_short_row || kind_.has_long_rows,
      "out of range: rows of more than 65535 elements need intrinsicsCheck", at);
}

void Cube::multiply(const Tile& tile, const Issued& request, bool is_one_request) {
  PanelShape a = panel_of_a(tile);
  PanelShape b = panel_of_b(tile);
  // In either order, a panel's first tile is on the edge of the product.
  a.is_checked = is_one_request && tile.column > 0;
  b.is_checked = is_one_request && tile.row > 0;
  sums_ = multiply_panels(
      a, b, k_, bias_ ? std::optional(advanced(*bias_, tile.column)) : std::nullopt, request);
  std::optional<Recorder>& recorder = Core::current().recorder;
  if (!recorder) return;
  if (!recorder_)
    recorder_ = std::make_unique<CubeRecorder>(*recorder, kind_, *tiling_, request.at.site);
  recorder_->multiply(a, b, k_);
}

/// Where a tile's rows go in C, or in a tensor that has nothing else if `packed`.
Rows Cube::rows_of(const Tile& tile, bool packed) const {
  const std::int64_t pitch = packed ? tile.columns : whole_.c_columns;
  return matrix_rows(packed ? 0 : tile.row * pitch + tile.column, tile.rows, tile.columns, pitch,
                     static_cast<std::int64_t>(size_of(kind_.result)));
}

void Cube::write_row(const Tile& tile, std::uint64_t row, const Bytes& to) const {
  const auto first = sums_.begin() + static_cast<std::int64_t>(row) * tile.columns;
  const std::vector<double> values(first, first + tile.columns);
  encode(kind_.result, values, Rounding::nearest_even, to.values);
  to.mark(values.size() * size_of(kind_.result), true);
}

std::uint32_t Cube::store(const Tile& tile, const Global& c, bool packed, const Issued& request) {
  const Rows rows = rows_of(tile, packed);
  for (std::uint64_t row = 0; row < rows.count; ++row) {
    write_row(tile, row,
              Core::current().access(c, rows.offset + row * rows.pitch, rows.bytes, Access::write,
                                     request));
  }
  return recorder_ ? recorder_->store(c, rows) : 0;
}

bool Cube::iterate(const Instruction& at) {
  check_factors(at);
  require(stored_ahead_.empty(), "this product was started with Iterate<false>", at);
  ready_.reset();
  if (rounds_done_ == tile_count()) return false;
  ready_ = tile_of(rounds_done_++);
  multiply(*ready_, send_request(at), false);
  return true;
}

bool Cube::iterate_ahead(const Instruction& at) {
  check_factors(at);
  if (!stored_ahead_.empty()) return rounds_done_++ < tile_count();
  require(rounds_done_++ == 0, "this product was started with Iterate<true>", at);
  require(workspace_.has_value(), "Iterate<false> needs SetWorkspace first", at);
  const Issued request = send_request(at);
  for (std::int64_t round = 0; round < tile_count(); ++round) {
    const Tile tile = tile_of(round);
    multiply(tile, request, true);
    stored_ahead_.push_back(
        store(tile, advanced(*workspace_, round * tiling_->baseM * tiling_->baseN), true, request));
  }
  for (std::size_t i = signalled_tiles; i < stored_ahead_.size(); ++i)
    stored_ahead_[i] = stored_ahead_.back();
  recorder_.reset();
  return true;
}

void Cube::iterate_all(const Global& c, const Instruction& at) {
  require_idle(at);
  check_factors(at);
  const Issued request = send_request(at);
  std::uint32_t stores = 0;
  for (std::int64_t round = 0; round < tile_count(); ++round) {
    multiply(tile_of(round), request, true);
    stores = store(tile_of(round), c, false, request);
  }
  recorder_.reset();
  await(stores, at);
}

Cube::Tile Cube::take_ready_tile(const Instruction& at) {
  require(ready_.has_value(), "there is no tile to get; each needs an Iterate that returned true",
          at);
  return *std::exchange(ready_, std::nullopt);
}

void Cube::fetch(const Global& c, const Instruction& at) {
  const Tile tile = take_ready_tile(at);
  await(store(tile, c, false, send_request(at)), at);
}

Global Cube::await_tile_in_workspace(const Instruction& at) {
  require(!stored_ahead_.empty(), "there is no tile to get; it needs Iterate<false> first", at);
  require(fetched_ahead_ < stored_ahead_.size(), "deadlock: the product has no more tiles", at);
  await(stored_ahead_[fetched_ahead_], at);
  const auto tile = static_cast<std::int64_t>(fetched_ahead_++);
  return advanced(*workspace_, tile * tiling_->baseM * tiling_->baseN);
}

// The tile reaches UB through GM, as a copy that fills the whole tensor.
void Cube::fetch(const Local& destination, bool packed, const Instruction& at) {
  Core& core = Core::current();
  const auto size = static_cast<std::int64_t>(size_of(kind_.result));
  require(destination.size >= static_cast<std::uint64_t>(size * tiling_->baseM * tiling_->baseN),
          "out of bounds: the LocalTensor must hold baseM * baseN elements", at);
  if (!stored_ahead_.empty())
    return copy_in(destination, await_tile_in_workspace(at), {1, destination.size, 0, 0}, {}, at);

  const Tile tile = take_ready_tile(at);
  const Rows rows = rows_of(tile, packed);
  const std::uint64_t bytes =
      std::max(destination.size, rows.offset + (rows.count - 1) * rows.pitch + rows.bytes);
  const Global relay{reinterpret_cast<std::uintptr_t>(core.grid.workspace.data()) +
                     core.index % core.grid.settings.soc.vector_cores * whole_unified_buffer_bytes};
  send_request(at);
  if (recorder_) await(recorder_->store(relay, rows_of(tile, true)), at);
  core.require_unit_alignment(destination, at);
  const Bytes to = core.access(destination, 0, bytes, Access::write, core.issue(Pipe::mte2, at));
  if (recorder_) core.recorder->add_transfer(core.recorder->transfer(relay, {0, 1, bytes}, false));
  to.mark(bytes, false);
  for (std::uint64_t row = 0; row < rows.count; ++row)
    write_row(tile, row, to + (rows.offset + row * rows.pitch));
}

void Cube::end() {
  rounds_done_ = 0;
  ready_.reset();
  stored_ahead_.clear();
  fetched_ahead_ = 0;
  recorder_.reset();
}

}  // namespace wavetile::sim
