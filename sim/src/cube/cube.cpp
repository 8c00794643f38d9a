// The Matmul object's state, and its messages to the cube core.
#include "wavetile/sim/cube.h"

#include <utility>

#include "checks/all_checks.h"
#include "cube/cube_recorder.h"
#include "cube/operands.h"
#include "cube/panels.h"
#include "cube/sums.h"
#include "instructions/kernel_type.h"

namespace wavetile::sim {
namespace {

// After Iterate<false>, the cube core signals only this many tiles singly, and the rest together.
constexpr std::size_t signalled_tiles = 13;

/// The scalar pipe waits until the cube core has stored so many tiles.
void await(std::uint32_t stores, const Instruction& at) {
  Core& core = Core::current();
  if (!core.recorder || core.is_cube()) return;
  core.issue(Pipe::scalar, at);
  core.recorder->wait_for(Unit::fixpipe, stores);
}

void report_transpose(char name, const Cube::MatmulType& factor, const Instruction& at) {
  notify(Core::current(), event::MatmulTranspose{name, factor.type, factor.may_transpose, at});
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

bool register_matmul(bool is_cube_only, const Instruction& at) {
  Core& core = Core::current();
  if (is_cube_only) {
    core_type(true);
    runs_on_cube_core(at);
  } else {
    require_mixed_kernel(at);
  }
  notify(core, event::MatmulRegistered{at});
  if (is_cube_only || !core.grid.is_mixed()) return !core.is_cube();
  notify(core, event::SystemWorkspaceUsed{at});
  core.has_matmul = true;
  core.grid.matmul_registrations[core.block()].reached_at = at;
  return core.is_cube();
}

Cube::Cube(const Config& config, bool is_client) : config_(config), is_client_(is_client) {}
Cube::~Cube() { End(); }

bool Cube::runs_here(const Instruction& at) const {
  if (!is_client_) return runs_on_cube_core(at);
  const Core& core = Core::current();
  checks::Limits::count(core, at);
  return !core.is_cube() || !core.grid.is_mixed();
}

void Cube::Init(const TCubeTiling* given, const TCubeTiling& constants, const Instruction& at) {
  Core& core = Core::current();
  if (is_client_ && !core.has_matmul) register_matmul(false, at);
  if (!runs_here(at)) return;
  const TCubeTiling tiling = with_constants(given, constants, at);
  notify(core, event::MatmulInit{tiling, config_.a.type, at});
  tiling_ = tiling;
  org_shape_ = {tiling.M, tiling.N, tiling.Ka, tiling.Kb, tiling.N};
  m_ = tiling.singleCoreM;
  n_ = tiling.singleCoreN;
  k_ = tiling.singleCoreK;
}

bool Cube::end_last_product(const Instruction& at) {
  if (!runs_here(at)) return false;
  require(tiling_.has_value(), "REGIST_MATMUL_OBJ was not called for this object", at);
  // A single tile may stay in L0C, for the next product to be added to.
  const bool is_done = async_stores_.empty()
                           ? iterations_ == tiles_.size() && (!ready_ || tiles_.size() == 1)
                           : async_tiles_taken_ == async_stores_.size();
  require(is_done, "a product is under way; get its tiles, or call End", at);
  End();
  return true;
}

void Cube::SetOrgShape(const OrgShape& sizes, const Instruction& at) {
  if (!end_last_product(at)) return;
  org_shape_ = sizes;
}

void Cube::SetTensorA(const Tensor& a, bool transposed, const Instruction& at) {
  if (!end_last_product(at)) return;
  if (transposed) report_transpose('A', config_.a, at);
  a_ = {a, transposed};
}

void Cube::SetTensorB(const Tensor& b, bool transposed, const Instruction& at) {
  if (!end_last_product(at)) return;
  if (transposed) report_transpose('B', config_.b, at);
  b_ = {b, transposed};
}

void Cube::SetBias(const std::optional<Tensor>& bias, const Instruction& at) {
  if (!end_last_product(at)) return;
  require(!bias || tiling_->isBias != 0, "out of range: the tiling has no bias", at);
  if (bias) notify(Core::current(), event::MatmulSetBias{*tiling_, config_.a.type, at});
  bias_ = bias;
}

void Cube::SetTail(std::int64_t m, std::int64_t n, std::int64_t k, const Instruction& at) {
  if (!end_last_product(at)) return;
  const auto set = [&](std::int64_t& size, std::int64_t tail, std::int64_t share) {
    if (tail == -1) return;
    notify(Core::current(), event::MatmulSetTail{tail, share, at});
    size = tail;
  };
  set(m_, m, tiling_->singleCoreM);
  set(n_, n, tiling_->singleCoreN);
  set(k_, k, tiling_->singleCoreK);
}

Pipe Cube::first_pipe() const {
  const auto is_local = [](const Tensor& tensor) { return std::holds_alternative<Local>(tensor); };
  const bool is_in_l1 =
      is_local(a_->elements) && is_local(b_->elements) && (!bias_ || is_local(*bias_));
  return is_in_l1 ? Pipe::mte1 : Pipe::mte2;
}

void Cube::multiply(const Operands& operands, const Tile& tile, const Work& work,
                    bool is_one_message) {
  const auto panel = [&](const StoredMatrix& factor, std::int64_t first, std::int64_t breadth,
                         bool k_is_contiguous) {
    return PanelShape{
        k_is_contiguous ? factor.from(first, tile.first_term) : factor.from(tile.first_term, first),
        breadth, k_is_contiguous};
  };
  PanelShape a = panel(operands.a, tile.row, tile.rows, !a_->transposed);
  PanelShape b = panel(operands.b, tile.column, tile.columns, b_->transposed);
  // The index has a byte for 8 terms, and is NZ in strips of 8 bytes.
  if (operands.sparse_index) {
    const std::int64_t pitch = round_up(org_shape_.n, fractal_side) * 8;
    b.sparse_index = StoredMatrix{*operands.sparse_index, pitch, 8}.from(tile.column, 0);
  }
  // In either order of tiles, the first to read a panel is in the first column or row of C.
  a.was_read = is_one_message && config_.policy == Policy::whole && tile.column > 0;
  b.was_read = is_one_message && config_.policy == Policy::whole && tile.row > 0;
  a.local = std::get_if<Local>(&a_->elements);
  b.local = std::get_if<Local>(&b_->elements);
  if (config_.copy_a != nullptr) call_back_for(a, true, tile.row, tile, work);
  if (config_.copy_b != nullptr) call_back_for(b, false, tile.column, tile, work);
  if (accumulators_.empty()) {
    std::optional<PanelShape> bias;
    if (operands.bias && tile.first_term == 0) {
      bias = {{advanced(start_of(*operands.bias), tile.column), 0}, tile.columns, false};
      bias->local = std::get_if<Local>(&*operands.bias);
    }
    accumulators_ = start_tile(tile.rows, tile.columns, bias, work);
  }
  multiply_panels(a, b, tile.terms, hf32_, work, accumulators_);
  const std::unique_ptr<Recorder>& recorder = Core::current().recorder;
  if (!recorder) return;
  if (!recorder_)
    recorder_ = std::make_unique<CubeRecorder>(*recorder, config_, *tiling_, work.product.at.site);
  recorder_->multiply(a, b, tile.terms, hf32_.is_on);
}

// A strip's columns past the tile's are zeros.
void Cube::write_piece(const Tile& tile, const StoredMatrix& place, std::uint64_t piece,
                       const Bytes& to) const {
  const std::int64_t width = place.strip_columns;
  const auto index = static_cast<std::int64_t>(piece);
  std::vector<double> values(
      static_cast<std::size_t>(width > 0 ? tile.rows * width : tile.columns));
  if (width == 0)
    std::copy_n(accumulators_.begin() + index * tile.columns, tile.columns, values.begin());
  for (std::int64_t row = 0; width > 0 && row < tile.rows; ++row) {
    std::copy_n(accumulators_.begin() + row * tile.columns + index * width,
                std::min(width, tile.columns - index * width), values.begin() + row * width);
  }
  encode(config_.c.type, values, Rounding::nearest_even, to.values);
  to.mark(values.size() * size_of(config_.c.type), true);
}

void Cube::quantise(const Tile& tile, const Work& work) {
  sim::quantise(accumulators_, tile.column, tile.columns, quantisation_,
                type_of_sums(config_.a.type), config_.c.type, work.from_gm);
}

void Cube::store(const Tile& tile, const StoredMatrix& place, Atomic atomic, const Work& work) {
  Core& core = Core::current();
  if (atomic == Atomic::none && core.is_cube()) atomic = core.registers.atomic;
  if (config_.copy_c != nullptr) return call_back_to_store(tile, place, atomic, work);
  quantise(tile, work);
  const Rows rows = place.block(0, 0, tile.rows, tile.columns);
  Storage values(rows.bytes);
  for (std::uint64_t piece = 0; piece < rows.count; ++piece) {
    write_piece(tile, place, piece, values.at(0));
    core.store(place.start, piece * rows.pitch, values.at(0), rows.bytes, work.store, atomic,
               config_.c.type);
  }
  if (recorder_) stores_ = recorder_->store(place.start, rows);
}

bool Cube::Iterate(bool adds, const Local* in_l0c, const Instruction& at) {
  if (!runs_here(at)) return false;
  require(async_stores_.empty(), "this product was started with Iterate<false>", at);
  ready_.reset();
  if (iterations_ == 0) {
    operands_ = checked_operands(at);
    tiles_ = tiles_in_order();
  }
  if (iterations_ == tiles_.size()) return false;
  ready_ = tiles_[iterations_++];
  Core& core = Core::current();
  const Work work = begin_work(at, first_pipe(), Pipe::cube);
  const auto [row, column, rows, columns, first_term, terms] = *ready_;
  if (in_l0c == nullptr) {
    require(!adds || (tiles_.size() == 1 && std::ssize(accumulators_) == rows * columns),
            "out of range: enPartialSum adds to the last product, and both must be one tile of the "
            "same sizes",
            at);
    if (!adds) accumulators_.clear();
    multiply(operands_, *ready_, work, false);
    return true;
  }
  report_sums(core, *in_l0c, "the result", at);
  const std::uint64_t bytes = StoredSums::bytes_for(rows, columns);
  const Bytes stored = core.access(*in_l0c, 0, bytes, Access::write, work.product);
  const StoredSums sums(stored, type_of_sums(config_.a.type), rows);
  accumulators_.resize(adds ? static_cast<std::size_t>(rows * columns) : 0);
  sums.load(accumulators_, columns);
  multiply(operands_, *std::exchange(ready_, std::nullopt), work, false);
  sums.store(accumulators_, columns);
  if (adds) return true;
  stored.mark(bytes, false);
  sums.mark(rows, columns);
  return true;
}

bool Cube::IterateAsync(const Instruction& at) {
  if (!runs_here(at)) return false;
  if (!async_stores_.empty()) return iterations_++ < async_stores_.size();
  const Operands operands = checked_operands(at);
  require(iterations_++ == 0, "this product was started with Iterate<true>", at);
  require(workspace_.has_value(), "Iterate<false> needs SetWorkspace first", at);
  const Work work = begin_work(at);
  tiles_ = tiles_in_order();
  for (const Tile& tile : tiles_) {
    accumulators_.clear();
    multiply(operands, tile, work, true);
    const std::int64_t start = std::ssize(async_stores_) * tiling_->baseM * tiling_->baseN;
    store(tile, packed_result(tile, advanced(*workspace_, start)), Atomic::none, work);
    async_stores_.push_back(stores_);
  }
  for (std::size_t i = signalled_tiles; i < async_stores_.size(); ++i)
    async_stores_[i] = async_stores_.back();
  recorder_.reset();
  return true;
}

void Cube::multiply_all(const Operands& operands, const StoredMatrix& c, Atomic atomic,
                        const Work& work) {
  require(!config_.partial_output, "out of range: partial output needs Iterate", work.product.at);
  for (const Tile& tile : tiles_in_order()) {
    accumulators_.clear();
    multiply(operands, tile, work, true);
    store(tile, c.from(tile.row, tile.column), atomic, work);
  }
}

void Cube::IterateAll(const Global& c, bool packed, Atomic atomic, const Instruction& at) {
  if (!end_last_product(at)) return;
  const Operands operands = checked_operands(at);
  // The manual has no sequential write here for Atlas A2. With one tile, its meaning is plain.
  require(!packed || tiles_in_order().size() == 1,
          "out of range: Atlas A2 has no sequential write here", at);
  multiply_all(operands, packed ? packed_result(tiles_in_order().front(), c) : whole_result(c),
               atomic, begin_work(at, first_pipe()));
  recorder_.reset();
}

void Cube::IterateAll(const Local& destination, const Instruction& at) {
  if (!end_last_product(at)) return;
  const Operands operands = checked_operands(at);
  const StoredMatrix c = whole_result(relay(at));
  const Rows rows = c.block(0, 0, m_, n_);
  if (rows.end() > destination.size)
    fault(Core::current(), at, "out of bounds: it needs ", rows.end(),
          " bytes of a LocalTensor that has ", destination.size);
  const Storage result(destination.size);
  const Work work = begin_work(at);
  for (const Tile& tile : tiles_in_order()) {
    accumulators_.clear();
    multiply(operands, tile, work, true);
    relay_tile(tile, c, c.block(tile.row, tile.column, tile.rows, tile.columns), result.at(0),
               work);
  }
  recorder_.reset();
  receive_in_ub(destination, result, at);
}

void Cube::IterateBatch(const std::optional<Global>& c, std::int64_t a_count, std::int64_t b_count,
                        bool packed, const Instruction& at) {
  if (!end_last_product(at)) return;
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
  require(std::min({a.heads, b.heads, results.heads}) > 0 && config_.a.layout != Layout::none,
          "a batch needs layouts, in the tiling and in the MatmulTypes", at);
  const Operands first = checked_operands(at);
  const Work work = begin_work(at, first_pipe());
  for (std::int64_t i = 0; i < count; ++i) {
    Operands each = first;
    each.a = matrix_of_batch(first.a, config_.a.layout, a, i * a_count / count);
    each.b = matrix_of_batch(first.b, config_.b.layout, b, i * b_count / count);
    if (bias_ && config_.bias_batch) each.bias = advanced(*bias_, i * n_);
    const Layout layout = packed ? Layout::one_after_another : config_.c.layout;
    multiply_all(each, matrix_of_batch(whole_result(c ? *c : *workspace_), layout, results, i),
                 Atomic::none, work);
  }
  recorder_.reset();
}

void Cube::WaitIterate(const Instruction& at) const { await(stores_, at); }

Cube::Tile Cube::take_ready_tile(const Instruction& at) {
  require(ready_.has_value(), "there is no tile to get; each needs an Iterate that returned true",
          at);
  return *std::exchange(ready_, std::nullopt);
}

void Cube::report_loose_tile(const Instruction& at) const {
  if (m_ <= tiling_->baseM || n_ <= tiling_->baseN) return;  // Then there is only one order.
  const bool m_first = tiling_->iterateOrder == 0;
  notify(Core::current(), event::MatmulLooseTile{m_first ? "stepN" : "stepM",
                                                 m_first ? tiling_->stepN : tiling_->stepM, at});
}

void Cube::GetTensorC(const Global& c, bool packed, Atomic atomic, const Instruction& at) {
  if (!runs_here(at)) return;
  const Tile tile = take_ready_tile(at);
  if (packed) report_loose_tile(at);
  store(tile, packed ? packed_result(tile, c) : whole_result(c).from(tile.row, tile.column), atomic,
        begin_work(at));
  WaitIterate(at);
}

Global Cube::GetTensorCInWorkspace(const Instruction& at) {
  if (!runs_here(at)) return {};
  require(!async_stores_.empty(), "there is no tile to get; it needs Iterate<false> first", at);
  require(async_tiles_taken_ < async_stores_.size(), "deadlock: the product has no more tiles", at);
  report_loose_tile(at);
  await(async_stores_[async_tiles_taken_], at);
  const auto tile = static_cast<std::int64_t>(async_tiles_taken_++);
  return advanced(*workspace_, tile * tiling_->baseM * tiling_->baseN);
}

Global Cube::relay(const Instruction& at) const {
  const Core& core = Core::current();
  if (core.is_cube() || config_.copy_c != nullptr)
    unsupported(core, at, "a result in a LocalTensor, on a cube core or through a callback");
  return {.address = reinterpret_cast<std::uintptr_t>(core.grid.workspace.data()) +
                     core.index % core.grid.settings.soc.vector_cores * whole_unified_buffer_bytes,
          .type = config_.c.type};
}

void Cube::relay_tile(const Tile& tile, const StoredMatrix& c, const Rows& rows,
                      const Bytes& result, const Work& work) {
  quantise(tile, work);
  for (std::uint64_t piece = 0; piece < rows.count; ++piece)
    write_piece(tile, c, piece, result + (rows.offset + piece * rows.pitch));
  if (recorder_) stores_ = recorder_->store(c.start, {0, rows.count, rows.bytes, rows.bytes});
}

// One copy fills the whole tensor.
void Cube::receive_in_ub(const Local& destination, const Storage& result,
                         const Instruction& at) const {
  Core& core = Core::current();
  await(stores_, at);
  notify(core, event::UbOperand{destination, at});
  core.access(destination, 0, result.size(), Access::write, core.issue(Pipe::mte2, at))
      .assign(result.at(0), result.size());
  if (core.recorder)
    core.recorder->add_transfer(core.recorder->transfer(relay(at), {0, 1, result.size()}, false));
}

void Cube::GetTensorC(const Local& destination, bool packed, const Instruction& at) {
  if (!runs_here(at)) return;
  const Core& core = Core::current();
  const auto size = static_cast<std::int64_t>(size_of(config_.c.type));
  require(destination.size >= static_cast<std::uint64_t>(size * tiling_->baseM * tiling_->baseN),
          "out of bounds: the LocalTensor must hold baseM * baseN elements", at);
  if (!async_stores_.empty()) {
    const Global stored = GetTensorCInWorkspace(at);
    const Tile& last = tiles_[async_tiles_taken_ - 1];
    const std::uint64_t bytes =
        core.enforces(Rule::readable_after_tile)
            ? destination.size
            : packed_result(last, stored).block(0, 0, last.rows, last.columns).end();
    return request::DataCopyFromGm{destination, stored, {1, bytes, 0, 0}, {}, at}.execute();
  }

  const Tile tile = take_ready_tile(at);
  if (packed) report_loose_tile(at);
  const StoredMatrix c = packed ? packed_result(tile, relay(at)) : whole_result(relay(at));
  const Rows rows =
      c.block(packed ? 0 : tile.row, packed ? 0 : tile.column, tile.rows, tile.columns);
  const Storage result(std::max(destination.size, rows.end()));
  relay_tile(tile, c, rows, result.at(0), begin_work(at));
  receive_in_ub(destination, result, at);
}

void Cube::End() {
  tiles_.clear();
  iterations_ = 0;
  ready_.reset();
  async_stores_.clear();
  async_tiles_taken_ = 0;
  recorder_.reset();
}

}  // namespace wavetile::sim
