#include "cpu/dispatch.h"
#include "ops/checks.h"
#include "wavetile/runtime.h"

namespace wavetile {

std::string_view version() { return WAVETILE_VERSION; }

Info info() {
  return {.version = version(),
          .backends = {built_backends.begin(), built_backends.end()},
          .instruction_set = cpu::kernels().instruction_set,
          .instruction_sets = cpu::supported_instruction_sets(),
          .threads = get_num_threads()};
}

}  // namespace wavetile
