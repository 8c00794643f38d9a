#include <algorithm>

#include "cpu/dispatch.h"
#include "ops/backends.h"
#include "wavetile/runtime.h"

namespace wavetile {

std::string_view version() { return WAVETILE_VERSION; }

Info info() {
  std::vector<Backend> backends(built_backends().size());
  std::ranges::transform(built_backends(), backends.begin(), &BackendTable::backend);
  return {.version = version(),
          .backends = backends,
          .instruction_set = cpu::kernels().instruction_set,
          .instruction_sets = cpu::supported_instruction_sets(),
          .threads = get_num_threads()};
}

}  // namespace wavetile
