// The Matmul object's state, and its messages to the cube core.
#include "wavetile/sim/cube.h"

#include <utility>

#include "cube/cube_math.h"
#include "machine/numbers.h"
#include "timing/costs.h"
#include "timing/cube_recorder.h"

namespace wavetile::sim {
namespace {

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

/// Elements of 16 bits take the same room in L1 either way.
bool can_transpose(const Cube::Role& factor) {
  return factor.may_transpose ||
         (size_of(factor.type) == 2 && !Core::current().grid.settings.is_pedantic);
}

TCubeTiling with_constants(const TCubeTiling* given, const TCubeTiling& constants,
                           const Instruction& at) {
  require(given != nullptr || constants.singleCoreM > 0,
          "the tiling is null, and the object's configuration has no sizes", at);
  TCubeTiling tiling = given != nullptr ? *given : constants;
  using T = TCubeTiling;
  for (const auto field : {&T::singleCoreM, &T::singleCoreN, &T::singleCoreK, &T::baseM, &T::baseN,
                           &T::baseK, &T::depthA1, &T::depthB1, &T::stepM, &T::stepN, &T::stepKa,
                           &T::stepKb, &T::dbL0A, &T::dbL0B, &T::dbL0C}) {
    if (constants.*field > 0) tiling.*field = constants.*field;
  }
  return tiling;
}

}  // namespace

Cube::Cube(const Kind& kind) : kind_(kind) {}
Cube::~Cube() { end(); }

void Cube::attach(const TCubeTiling* given, const TCubeTiling& constants, bool is_cube_only,
                  const Instruction& at) {
  const TCubeTiling tiling = with_constants(given, constants, at);
  Core& core = Core::current();
  std::optional<KernelType>& type = core.grid.type;
  if (is_cube_only && type != KernelType::vector_only) type = KernelType::cube_only;
  if (!type) type = KernelType::cube_and_two_vectors;
  require(type >= KernelType::cube_and_two_vectors, "deadlock: a vector kernel has no cube core",
          at);
  check_tiling(tiling, kind_.a.type, at);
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
  const bool is_done = stored_ahead_.empty() ? rounds_done_ == tiles_.size() && !ready_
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
  require(!transposed || can_transpose(kind_.a),
          "out of range: A's MatmulType does not allow a transpose", at);
  a_ = {a, transposed};
}

void Cube::set_b(const Global& b, bool transposed, const Instruction& at) {
  require_idle(at);
  require(!transposed || can_transpose(kind_.b),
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
    if (tail < 1 || (tail > limit && Core::current().grid.settings.is_pedantic))
      Core::current().fault(at, "out of range: a tail is ", tail, "; it must be from 1 to ", limit);
    size = tail;
  };
  set(m_, m, tiling_->singleCoreM);
  set(n_, n, tiling_->singleCoreN);
  set(k_, k, tiling_->singleCoreK);
}

void Cube::multiply(const Operands& operands, const Tile& tile, const Issued& request,
                    bool is_one_request) {
  const auto panel = [&](const StoredMatrix& factor, std::int64_t first, std::int64_t breadth,
                         bool k_is_contiguous) {
    return PanelShape{
        k_is_contiguous ? factor.from(first, tile.first_term) : factor.from(tile.first_term, first),
        breadth, k_is_contiguous};
  };
  PanelShape a = panel(operands.a, tile.row, tile.rows, !a_->transposed);
  PanelShape b = panel(operands.b, tile.column, tile.columns, b_->transposed);
  // The index has a byte for 8 terms, and is NZ in strips of 8 bytes.
  if (sparse_index_) {
    const std::int64_t pitch = round_up(whole_.n, fractal_side) * 8;
    b.places = StoredMatrix{*sparse_index_, pitch, 8}.from(tile.column, 0);
  }
  // In either order, a panel's first tile is on the edge of the product.
  a.is_checked = is_one_request && kind_.part == Part::whole && tile.column > 0;
  b.is_checked = is_one_request && kind_.part == Part::whole && tile.row > 0;
  std::optional<Global> bias;
  if (operands.bias && tile.first_term == 0) bias = advanced(*operands.bias, tile.column);
  sums_ = multiply_panels(a, b, tile.terms, bias, request);
  quantise(sums_, tile.column, tile.columns, quantisation_, kind_.c.type, request);
  std::optional<Recorder>& recorder = Core::current().recorder;
  if (!recorder) return;
  if (!recorder_)
    recorder_ = std::make_unique<CubeRecorder>(*recorder, kind_, *tiling_, request.at.site);
  recorder_->multiply(a, b, tile.terms);
}

// A strip's columns past the tile's are zeros.
void Cube::write_piece(const Tile& tile, const StoredMatrix& place, std::uint64_t piece,
                       const Bytes& to) const {
  const std::int64_t width = place.strip_columns;
  const auto index = static_cast<std::int64_t>(piece);
  std::vector<double> values(
      static_cast<std::size_t>(width > 0 ? tile.rows * width : tile.columns));
  if (width == 0) std::copy_n(sums_.begin() + index * tile.columns, tile.columns, values.begin());
  for (std::int64_t row = 0; width > 0 && row < tile.rows; ++row) {
    std::copy_n(sums_.begin() + row * tile.columns + index * width,
                std::min(width, tile.columns - index * width), values.begin() + row * width);
  }
  encode(kind_.c.type, values, Rounding::nearest_even, to.values);
  to.mark(values.size() * size_of(kind_.c.type), true);
}

void Cube::store(const Tile& tile, const StoredMatrix& place, Atomic atomic,
                 const Issued& request) {
  const Rows rows = place.block(0, 0, tile.rows, tile.columns);
  Storage values(rows.bytes);
  for (std::uint64_t piece = 0; piece < rows.count; ++piece) {
    write_piece(tile, place, piece, values.at(0));
    Core::current().store(place.start, piece * rows.pitch, values.at(0), rows.bytes,
                          {atomic, kind_.c.type}, request);
  }
  if (recorder_) stores_ = recorder_->store(place.start, rows);
}

bool Cube::iterate(const Instruction& at) {
  const Operands operands = checked_operands(at);
  require(stored_ahead_.empty(), "this product was started with Iterate<false>", at);
  ready_.reset();
  if (rounds_done_ == 0) tiles_ = tiles_in_order();
  if (rounds_done_ == tiles_.size()) return false;
  ready_ = tiles_[rounds_done_++];
  multiply(operands, *ready_, send_request(at), false);
  return true;
}

bool Cube::iterate_ahead(const Instruction& at) {
  const Operands operands = checked_operands(at);
  if (!stored_ahead_.empty()) return rounds_done_++ < stored_ahead_.size();
  require(rounds_done_++ == 0, "this product was started with Iterate<true>", at);
  require(workspace_.has_value(), "Iterate<false> needs SetWorkspace first", at);
  const Issued request = send_request(at);
  tiles_ = tiles_in_order();
  for (const Tile& tile : tiles_) {
    multiply(operands, tile, request, true);
    const std::int64_t start = std::ssize(stored_ahead_) * tiling_->baseM * tiling_->baseN;
    store(tile, place_of(tile, advanced(*workspace_, start), true), Atomic::none, request);
    stored_ahead_.push_back(stores_);
  }
  for (std::size_t i = signalled_tiles; i < stored_ahead_.size(); ++i)
    stored_ahead_[i] = stored_ahead_.back();
  recorder_.reset();
  return true;
}

void Cube::multiply_all(const Operands& operands, const StoredMatrix& c, Atomic atomic,
                        const Issued& request) {
  require(!kind_.gives_partial_sums, "out of range: partial output needs Iterate", request.at);
  for (const Tile& tile : tiles_in_order()) {
    multiply(operands, tile, request, true);
    store(tile, c.from(tile.row, tile.column), atomic, request);
  }
}

void Cube::iterate_all(const Global& c, Atomic atomic, const Instruction& at) {
  require_idle(at);
  const Operands operands = checked_operands(at);
  multiply_all(operands, whole_result(c), atomic, send_request(at));
  recorder_.reset();
}

void Cube::iterate_batch(const std::optional<Global>& c, std::int64_t a_count, std::int64_t b_count,
                         bool packed, const Instruction& at) {
  require_idle(at);
  require(c || workspace_, "it needs SetWorkspace first", at);
  const std::int64_t count = std::max(a_count, b_count);
  require(std::min(a_count, b_count) > 0 && count % a_count == 0 && count % b_count == 0,
          "out of range: one batch must be a multiple of the other", at);
  const TCubeTiling& t = *tiling_;
  const BatchSizes a{t.ALayoutInfoB, t.ALayoutInfoS, std::int64_t{t.ALayoutInfoN} * t.ALayoutInfoG,
                     t.ALayoutInfoD};
  const BatchSizes b{t.BLayoutInfoB, t.BLayoutInfoS, std::int64_t{t.BLayoutInfoN} * t.BLayoutInfoG,
                     t.BLayoutInfoD};
  const BatchSizes results{t.CLayoutInfoB, t.CLayoutInfoS1,
                           std::int64_t{t.CLayoutInfoN} * t.CLayoutInfoG, t.CLayoutInfoS2};
  require(std::min({a.heads, b.heads, results.heads}) > 0 && kind_.a.batching != Batching::none,
          "a batch needs layouts, in the tiling and in the MatmulTypes", at);
  const Operands first = checked_operands(at);
  const Issued request = send_request(at);
  for (std::int64_t i = 0; i < count; ++i) {
    Operands each{matrix_of_batch(first.a, kind_.a.batching, a, i * a_count / count),
                  matrix_of_batch(first.b, kind_.b.batching, b, i * b_count / count), bias_};
    if (bias_ && kind_.has_bias_for_each) each.bias = advanced(*bias_, i * n_);
    const Batching batching = packed ? Batching::one_after_another : kind_.c.batching;
    multiply_all(each, matrix_of_batch(whole_result(c ? *c : *workspace_), batching, results, i),
                 Atomic::none, request);
  }
  recorder_.reset();
}

void Cube::await_stores(const Instruction& at) const { await(stores_, at); }

Cube::Tile Cube::take_ready_tile(const Instruction& at) {
  require(ready_.has_value(), "there is no tile to get; each needs an Iterate that returned true",
          at);
  return *std::exchange(ready_, std::nullopt);
}

void Cube::fetch(const Global& c, bool packed, Atomic atomic, const Instruction& at) {
  const Tile tile = take_ready_tile(at);
  store(tile, place_of(tile, c, packed), atomic, send_request(at));
  await_stores(at);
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
  const auto size = static_cast<std::int64_t>(size_of(kind_.c.type));
  require(destination.size >= static_cast<std::uint64_t>(size * tiling_->baseM * tiling_->baseN),
          "out of bounds: the LocalTensor must hold baseM * baseN elements", at);
  if (!stored_ahead_.empty()) {
    const Global stored = await_tile_in_workspace(at);
    // What it copies after a short tile is not used, so another core may be writing that.
    const Tile& last = tiles_[fetched_ahead_ - 1];
    const std::uint64_t bytes = core.grid.settings.is_pedantic
                                    ? destination.size
                                    : static_cast<std::uint64_t>(size * last.rows * last.columns);
    return copy_in(destination, stored, {1, bytes, 0, 0}, {}, at);
  }

  const Tile tile = take_ready_tile(at);
  const StoredMatrix place = place_of(tile, {.type = kind_.c.type}, packed);
  Rows rows = place.block(0, 0, tile.rows, tile.columns);
  rows.offset = place.start.address;
  const std::uint64_t bytes =
      std::max(destination.size, rows.offset + (rows.count - 1) * rows.pitch + rows.bytes);
  const Global relay{reinterpret_cast<std::uintptr_t>(core.grid.workspace.data()) +
                     core.index % core.grid.settings.soc.vector_cores * whole_unified_buffer_bytes};
  send_request(at);
  if (recorder_) await(recorder_->store(relay, {0, rows.count, rows.bytes, rows.bytes}), at);
  core.require_unit_alignment(destination, at);
  const Bytes to = core.access(destination, 0, bytes, Access::write, core.issue(Pipe::mte2, at));
  if (recorder_) core.recorder->add_transfer(core.recorder->transfer(relay, {0, 1, bytes}, false));
  to.mark(bytes, false);
  for (std::uint64_t row = 0; row < rows.count; ++row)
    write_piece(tile, place, row, to + (rows.offset + row * rows.pitch));
}

void Cube::end() {
  tiles_.clear();
  rounds_done_ = 0;
  ready_.reset();
  stored_ahead_.clear();
  fetched_ahead_ = 0;
  recorder_.reset();
}

}  // namespace wavetile::sim
