#include "timing/recorder.h"

#include <utility>

namespace wavetile::sim {
namespace {

CoreProgram& core_of(Program& program, std::uint32_t core) {
  if (core >= program.cores.size()) program.cores.resize(core + 1);
  return program.cores[core];
}

}  // namespace

Recorder::Recorder(Program& program, std::uint32_t core_index, std::uint32_t cube_core)
    : core(core_of(program, core_index)), memory_(program.memory) {
  core.cube_core = cube_core;
  for (std::size_t i = 0; i < unit_count; ++i)
    earlier_blocks_[i] = core.count(static_cast<Unit>(i));
}

void Recorder::begin(const Issued& issued, const VectorClock& finished) {
  const std::size_t pipe = index_of(issued.pipe);
  VectorClock clock = finished;
  clock[pipe] = std::min(clock[pipe], issued.number - 1);
  clock[index_of(Pipe::scalar)] = 0;
  // A scalar loop can have hundreds of millions of accesses, so a run of them is one step.
  const bool continues_run = current_ != nullptr && issued.pipe == Pipe::scalar &&
                             current_pipe_ == Pipe::scalar && clock == current_clock_ &&
                             current_->transfer.rows == 0;
  if (continues_run) return;

  Step step{issued.at, earlier_blocks_};
  for (std::size_t i = 0; i < pipe_count; ++i)
    step.after[i] += static_cast<std::uint32_t>(clock[i]);
  step.after[index_of(Unit::scalar)] = core.count(Unit::scalar);
  step.dispatches = issued.pipe == Pipe::scalar ? std::exchange(dispatches_, 0) : ++dispatches_;
  // An instruction on scratch belongs with the tile that its pipe last worked on.
  step.buffer = last_buffer_[pipe];
  current_ = &core.steps[pipe].emplace_back(step);
  current_pipe_ = issued.pipe;
  current_clock_ = clock;
}

void Recorder::wait_for(const Issued& earlier) {
  if (earlier.pipe == Pipe::scalar) return;
  wait_for(static_cast<Unit>(earlier.pipe),
           earlier_blocks_[index_of(earlier.pipe)] + static_cast<std::uint32_t>(earlier.number));
}

void Recorder::wait_for(Unit unit, std::uint32_t steps) {
  std::uint32_t& after = current_->after[index_of(unit)];
  after = std::max(after, steps);
}

void Recorder::use_buffer(std::uint8_t buffer) {
  current_->buffer = last_buffer_[index_of(current_pipe_)] = buffer;
}

Transfer Recorder::transfer(const Global& tensor, const Rows& rows, bool is_write) const {
  const std::shared_ptr<Allocation> allocation = find_allocation(tensor.address, 1);
  Transfer::Kind kind = tensor.bypasses_l2 ? Transfer::Kind::read_past_l2 : Transfer::Kind::read;
  if (is_write) kind = Transfer::Kind::write;
  // Rows with no gaps between them are one run of requests.
  const bool is_one_run = rows.pitch == rows.bytes;
  return {memory_.sectors_of(*allocation),
          tensor.address - allocation->begin() + rows.offset,
          rows.pitch,
          static_cast<std::uint32_t>(is_one_run ? 1 : rows.count),
          static_cast<std::uint32_t>(is_one_run ? rows.count * rows.bytes : rows.bytes),
          kind};
}

}  // namespace wavetile::sim
