// Turns one block's instructions into steps. What a step waits for is read off the vector clocks
// that check synchronisation, so the timeline honours exactly the order that the checks assume.
#pragma once

#include "machine/ordering.h"
#include "timing/program.h"

namespace wavetile::sim {

/// Rows of a tensor in GM, in bytes.
struct Rows {
  std::uint64_t offset;
  std::uint64_t count;
  std::uint64_t bytes;
  std::uint64_t pitch = 0;
};

class Recorder {
 public:
  Recorder(Program& program, std::uint32_t core, std::uint32_t cube_core);

  /// Starts the step of an instruction that was just issued, with `finished` known to be over.
  void begin(const Issued& issued, const Clock& finished);
  /// The rest add to that step.
  void add_cycles(double cycles) { current_->cycles += cycles; }
  void add_transfer(const Transfer& transfer) { current_->transfer = transfer; }
  void wait_for(const Issued& earlier);
  void wait_for(Unit unit, std::uint32_t steps);
  /// Steps up to here are about to be timed, so nothing more may be added to them.
  void close() { current_ = nullptr; }
  void use_buffer(std::uint8_t buffer);

  Transfer transfer(const Global& tensor, const Rows& rows, bool is_write) const;

  CoreProgram& core;

 private:
  MemorySystem& memory_;
  StepCounts earlier_blocks_{};
  Step* current_ = nullptr;
  Pipe current_pipe_ = Pipe::vector;
  Clock current_clock_{};
  std::uint32_t dispatches_ = 0;
  std::array<std::uint8_t, pipe_count> last_buffer_{};
};

}  // namespace wavetile::sim
