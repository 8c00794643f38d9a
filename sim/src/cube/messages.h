// A vector core's messages to the cube core that serves its Matmul. The cube core's accesses are
// checked as if the message made them, and its part of L1 and L0C is kept with the vector core.
#pragma once

#include "machine/core.h"
#include "timing/memory_system.h"

namespace wavetile::sim {

/// The message leaves on MTE3, behind a barrier.
Issued send_message(const Instruction& at);

/// The instructions that make the accesses of one call of Matmul. For a client, all are its
/// message.
struct Work {
  Issued from_gm;
  Issued from_l1;
  Issued product;
  Issued store;
};
/// A cube core's own Matmul has events between the pipes from `first` to `last`, and no others.
Work begin_work(const Instruction& at, Pipe first = Pipe::mte2, Pipe last = Pipe::fixpipe);

/// While this exists, the core acts as its block's cube core, and its copies are parts of
/// `message`.
class Serving {
 public:
  /// `transfers` gets what those copies move, if the launch is being timed.
  Serving(const Issued& message, std::vector<Transfer>& transfers);
  ~Serving();
  Serving(const Serving&) = delete;
  Serving& operator=(const Serving&) = delete;

 private:
  Core& core_;
  Issued message_;
};

/// A vector core that has a Matmul sends a copy to L1 to its cube core. Otherwise this returns
/// false.
bool sends_to_cube_core(const std::function<void()>& copy, const Instruction& at);

}  // namespace wavetile::sim
