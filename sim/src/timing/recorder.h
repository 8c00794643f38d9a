// Turns one block's instructions into steps. What a step waits for is read off the vector clocks
// that check synchronisation, so the timeline honours exactly the order that the checks assume.
#pragma once

#include "machine/vector_clocks.h"
#include "timing/program.h"

namespace wavetile::sim {

/// Rows of a tensor in GM, in bytes.
struct Rows {
  /// Returns the offset just past the last row.
  std::uint64_t end() const { return offset + (count - 1) * pitch + bytes; }

  std::uint64_t offset;
  std::uint64_t count;
  std::uint64_t bytes;
  std::uint64_t pitch = 0;
};

class Recorder {
 public:
  Recorder(Program& program, std::uint32_t core, std::uint32_t cube_core, bool is_cube);

  /// Starts the step of an instruction that was just issued, which waits for `finished`.
  void begin(const Issued& issued, const VectorClock& finished);
  // These add to that step.
  void add_cycles(double cycles) {
    if (diverted == nullptr) current_->cycles += cycles;
  }
  /// A further transfer gets a step of its own.
  void add_transfer(const Transfer& transfer);
  /// The step waits only for the start of the last that it would wait for on `pipe`.
  void trail(Pipe pipe) { current_->trails = unit_of(pipe); }
  /// `signal` gets its number here, if it is still 0.
  void send(std::uint32_t& signal, double latency);
  void wait_for(const Issued& earlier);
  void wait_for(Unit unit, std::uint32_t steps);
  /// Adds a step in which the scalar pipe waits for a signal.
  void receive(std::uint32_t signal, const Instruction& at);
  /// Notes which of its queue's buffers the current step uses.
  void use_buffer(std::uint8_t buffer);
  /// Notes that the kernel has buffers up to `end`.
  void use_unified_buffer(std::uint64_t end) {
    core.unified_buffer_used = std::max(core.unified_buffer_used, end);
  }

  Transfer transfer(const Global& tensor, const Rows& rows, bool is_write) const;

  CoreProgram& core;
  /// Unless this is null, it gets the transfers of a callback, for Matmul's own steps to make.
  std::vector<Transfer>* diverted = nullptr;

 private:
  Unit unit_of(Pipe pipe) const;
  /// Returns how many steps must end for so many of a pipe's instructions to have finished.
  std::uint32_t steps_until(Pipe pipe, std::uint64_t instructions) const;

  Program& program_;
  /// The first step of each instruction on each pipe. Matmul and long copies add further steps.
  std::array<std::vector<std::uint32_t>, pipe_count> first_steps_;
  StepCounts earlier_blocks_{};  ///< The steps of blocks that ran on this core before.
  Step* current_ = nullptr;
  Pipe current_pipe_ = Pipe::vector;
  VectorClock current_clock_{};
  std::uint32_t dispatches_ = 0;
  std::array<std::uint8_t, pipe_count> last_buffer_{};
};

}  // namespace wavetile::sim
