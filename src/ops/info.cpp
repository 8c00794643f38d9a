#include "cpu/dispatch.h"
#include "ops/backends.h"
#include "wavetile/runtime.h"

namespace wavetile {

std::string_view version() { return WAVETILE_VERSION; }

Info info() {
  std::vector<Backend> backends;
  for (const BackendTable& each : built_backends()) {
    if (each.is_present()) backends.push_back(each.backend);
  }
  return {.version = version(),
          .backends = backends,
          .instruction_set = cpu::kernels().instruction_set,
          .instruction_sets = cpu::supported_instruction_sets(),
          .threads = get_num_threads()};
}

}  // namespace wavetile
