#pragma once

#include "wavetile/sim/operands.h"

namespace wavetile::sim {

/// Returns the line of this program's source that made a call, given the address that the call
/// returns to. The line is 0 if it is not known. The file's name lasts as long as the program.
/// If that is in a header of ours or of the standard library, and the call is still under way, it
/// returns the line of the author's that led there.
Site authors_line_from(const void* return_address);

}  // namespace wavetile::sim
