#pragma once

#include <span>

#include "cuda/workspace.h"

namespace wavetile::cuda {

/// Copies a few values to the workspace without waiting for the GPU, as a copy from pageable memory
/// might. They travel as the arguments of launches.
const std::int32_t* upload(std::span<const std::int32_t> words, Workspace& workspace);

}  // namespace wavetile::cuda
