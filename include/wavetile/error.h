#pragma once

#include <stdexcept>

namespace wavetile {

/// A call was refused, and nothing has been written. The message names the operator, the argument,
/// what it was and what is allowed. It calls an operator's result `out`, as Python does.
class ArgumentError : public std::invalid_argument {
 public:
  using std::invalid_argument::invalid_argument;
};

}  // namespace wavetile
