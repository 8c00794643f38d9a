#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "wavetile/context.h"

namespace wavetile {

/// Far beyond any core count, and few enough that OpenMP, which exits when it cannot start a
/// thread, can start them all.
inline constexpr int max_threads = 1024;

/// Sets the CPU threads, 1 to `max_threads`, of later calls from any thread. This is OpenMP's own
/// setting: it starts as OMP_NUM_THREADS or the core count, and `omp_set_num_threads` changes it
/// too, for its caller. Results do not depend on it.
void set_num_threads(int count);

/// Always 1 in a forked child, where OpenMP's workers no longer exist.
int get_num_threads();

/// The release, as "major.minor.patch".
std::string_view version();

struct Info {
  std::string_view version;
  std::vector<Backend> backends;  ///< Those built in.
  /// The CPU kernels in use: the widest that the processor and WAVETILE_MAX_ISA allow.
  std::string_view instruction_set;
  std::vector<std::string_view> instruction_sets;  ///< All that suit the processor, widest last.
  int threads = 1;
};

Info info();

/// The names of the GPUs that the cuda back end sees, by device number: none without that back end
/// or a driver. This starts CUDA, which a child forked afterwards cannot use.
std::vector<std::string> gpus();

}  // namespace wavetile
