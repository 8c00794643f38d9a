#include "cube/messages.h"

#include "checks/all_checks.h"
#include "timing/costs.h"
#include "timing/recorder.h"

namespace wavetile::sim {

Issued send_message(const Instruction& at) {
  Core& core = Core::current();
  core.clocks.barrier(Pipe::mte3);
  const Issued message = core.issue(Pipe::mte3, at);
  if (core.recorder) core.recorder->add_cycles(costs::signal_in_block);
  core.clocks.wait(Pipe::scalar, core.clocks.signal(Pipe::mte3));
  return message;
}

Work begin_work(const Instruction& at, Pipe first, Pipe last) {
  Core& core = Core::current();
  checks::Limits::count(core, at);
  if (!core.is_cube()) {
    const Issued message = send_message(at);
    return {message, message, message, message};
  }
  core.clocks.barrier(Pipe::cube);
  core.clocks.barrier(Pipe::fixpipe);
  const Issued from_gm = core.issue(Pipe::mte2, at);
  if (first == Pipe::mte2) order_pipes(Pipe::mte2, Pipe::mte1);
  const Issued from_l1 = core.issue(Pipe::mte1, at);
  order_pipes(Pipe::mte1, Pipe::cube);
  const Issued product = core.issue(Pipe::cube, at);
  if (last == Pipe::fixpipe) order_pipes(Pipe::cube, Pipe::fixpipe);
  return {from_gm, from_l1, product, core.issue(Pipe::fixpipe, at)};
}

Serving::Serving(const Issued& message, std::vector<Transfer>& transfers)
    : core_(Core::current()), message_(message) {
  core_.served = &message_;
  if (core_.recorder) core_.recorder->diverted = &transfers;
}

Serving::~Serving() {
  core_.served = nullptr;
  if (core_.recorder) core_.recorder->diverted = nullptr;
}

bool sends_to_cube_core(const std::function<void()>& copy, const Instruction& at) {
  const Core& core = Core::current();
  if (core.is_cube() || !core.has_matmul) return false;
  std::vector<Transfer> transfers;
  {
    const Serving serving(send_message(at), transfers);
    copy();
  }
  for (const Transfer& transfer : transfers) {
    CoreProgram& program = core.recorder->core;
    Step& step =
        program.steps_of(Unit::cube_mte2).emplace_back(Step{.at = at, .transfer = transfer});
    step.after[index_of(Unit::mte3)] = program.count(Unit::mte3);
  }
  return true;
}

}  // namespace wavetile::sim
