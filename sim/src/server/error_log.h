// What an operator's host code logs with OP_LOGE is kept, to say why one of its functions failed.
#pragma once

#include <string>

namespace wavetile::sim {

/// Each error starts a new, indented line, with its file and line number.
std::string& logged_errors();

}  // namespace wavetile::sim
