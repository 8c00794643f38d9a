#include "timing/recorder.h"

#include <utility>

namespace wavetile::sim {
namespace {

CoreProgram& core_of(Program& program, std::uint32_t core) {
  if (core >= program.cores.size()) program.cores.resize(core + 1);
  return program.cores[core];
}

}  // namespace

Recorder::Recorder(Program& program, std::uint32_t core_index, std::uint32_t cube_core,
                   bool is_cube)
    : core(core_of(program, core_index)), program_(program) {
  core.cube_core = cube_core;
  core.is_cube = is_cube;
  for (std::size_t i = 0; i < step_lists; ++i)
    earlier_blocks_[i] = core.count(static_cast<Unit>(i));
}

Unit Recorder::unit_of(Pipe pipe) const {
  constexpr Unit units[] = {Unit::scalar, Unit::vector, Unit::mte2,   Unit::mte3,
                            Unit::mte1,   Unit::cube,   Unit::fixpipe};
  return pipe == Pipe::mte2 && core.is_cube ? Unit::cube_mte2 : units[index_of(pipe)];
}

std::uint32_t Recorder::steps_until(Pipe pipe, std::uint64_t instructions) const {
  const std::vector<std::uint32_t>& firsts = first_steps_[index_of(pipe)];
  return instructions < firsts.size() ? firsts[instructions] : core.count(unit_of(pipe));
}

void Recorder::begin(const Issued& issued, const VectorClock& finished) {
  if (diverted != nullptr) return;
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
  for (std::size_t i = 0; i < pipe_count; ++i) {
    const auto other = static_cast<Pipe>(i);
    if (clock[i] > 0) step.after[index_of(unit_of(other))] = steps_until(other, clock[i]);
  }
  step.after[index_of(Unit::scalar)] = core.count(Unit::scalar);
  step.dispatches = issued.pipe == Pipe::scalar ? std::exchange(dispatches_, 0) : ++dispatches_;
  // An instruction on scratch belongs with the tile that its pipe last worked on.
  step.buffer = last_buffer_[pipe];
  if (issued.pipe != Pipe::scalar) first_steps_[pipe].push_back(core.count(unit_of(issued.pipe)));
  current_ = &core.steps_of(unit_of(issued.pipe)).emplace_back(step);
  current_pipe_ = issued.pipe;
  current_clock_ = clock;
}

void Recorder::add_transfer(const Transfer& transfer) {
  if (diverted != nullptr) return diverted->push_back(transfer);
  if (current_->transfer.rows > 0) {
    current_ = &core.steps_of(unit_of(current_pipe_))
                    .emplace_back(Step{.at = current_->at, .buffer = current_->buffer});
  }
  current_->transfer = transfer;
}

void Recorder::send(std::uint32_t& signal, double latency) {
  if (signal == 0) {
    signal = static_cast<std::uint32_t>(program_.signals.size());
    program_.signals.push_back({0, latency});
  }
  ++program_.signals[signal].senders;
  std::exchange(current_, nullptr)->sends = signal;
}

void Recorder::receive(std::uint32_t signal, const Instruction& at) {
  current_ = nullptr;
  Step step{.at = at,
            .after = earlier_blocks_,
            .dispatches = std::exchange(dispatches_, 0),
            .awaits = signal};
  step.after[index_of(Unit::scalar)] = core.count(Unit::scalar);
  core.steps_of(Unit::scalar).push_back(step);
}

void Recorder::wait_for(const Issued& earlier) {
  if (earlier.pipe != Pipe::scalar)
    wait_for(unit_of(earlier.pipe), steps_until(earlier.pipe, earlier.number));
}

void Recorder::wait_for(Unit unit, std::uint32_t steps) {
  std::uint32_t& after = current_->after[index_of(unit)];
  after = std::max(after, steps);
}

void Recorder::use_buffer(std::uint8_t buffer) {
  if (diverted == nullptr) current_->buffer = last_buffer_[index_of(current_pipe_)] = buffer;
}

Transfer Recorder::transfer(const Global& tensor, const Rows& rows, bool is_write) const {
  const std::shared_ptr<Allocation> allocation = find_allocation(tensor.address, 1);
  Transfer::Kind kind = tensor.bypasses_l2 ? Transfer::Kind::read_past_l2 : Transfer::Kind::read;
  if (is_write) kind = Transfer::Kind::write;
  // Rows with no gaps between them are one run of requests.
  const bool is_one_run = rows.pitch == rows.bytes;
  return {program_.memory.sectors_of(*allocation),
          tensor.address - allocation->begin() + rows.offset,
          rows.pitch,
          static_cast<std::uint32_t>(is_one_run ? 1 : rows.count),
          static_cast<std::uint32_t>(is_one_run ? rows.count * rows.bytes : rows.bytes),
          kind};
}

}  // namespace wavetile::sim
