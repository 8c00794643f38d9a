// Which cores a block has. If nothing declares that, the vendor's compiler infers it from the
// kernel's instructions, and so does the command. Otherwise the launch's first core finds out as it
// runs. It starts as a vector core, and becomes a cube core if its first work is for one.
#include "instructions/kernel_type.h"

#include "checks/all_checks.h"
#include "timing/recorder.h"

namespace wavetile::sim {
namespace {

void set_type(Core& core, KernelType type) {
  const bool was_cube = core.is_cube();
  core.grid.type = type;
  if (core.is_cube() == was_cube) return;
  core.registers.inherited = core.grid.inherited.of(core.is_cube());
  if (core.recorder) core.recorder->core.is_cube = core.is_cube();
}

void guess_type(Core& core, KernelType type, const Instruction& at) {
  if (core.grid.is_type_final) {
    unsupported(
        core, at,
        "only some cores come here, so declare the kernel's type with KERNEL_TASK_TYPE_DEFAULT");
  }
  set_type(core, type);
}

}  // namespace

void declare_kernel_type(KernelType type) {
  Core& core = Core::current();
  if (core.grid.is_probe || core.grid.is_type_final) return;
  core.grid.is_type_declared = true;
  set_type(core, type);
}

void infer_kernel_type(KernelType type) {
  Core& core = Core::current();
  if (!core.grid.is_type_declared && !core.grid.is_type_final) set_type(core, type);
}

std::int32_t core_type(bool is_cube_only) {
  Core& core = Core::current();
  Grid& grid = core.grid;
  if (is_cube_only && !grid.is_type_declared) declare_kernel_type(KernelType::cube_only);
  const bool is_first_question = !std::exchange(grid.has_asked_core_type, true);
  if (is_first_question && !grid.type && grid.has_cube_work && grid.has_cube_work())
    guess_type(core, KernelType::cube_and_two_vectors, {"g_coreType", Site("", 0)});
  return core.is_cube() ? 1 : 2;
}

bool runs_on_vector_core(const Instruction& at) {
  const Core& core = Core::current();
  if (!core.is_cube()) return true;
  checks::Limits::count(core, at);
  if (!core.grid.is_mixed()) notify(core, event::NoCoreOfThatKind{"vector", at});
  return false;
}

bool runs_on_cube_core(const Instruction& at) {
  Core& core = Core::current();
  const Grid& grid = core.grid;
  if (grid.is_probe) throw CubeWorkFound{};
  if (!grid.type) {
    const bool has_vector_work = grid.has_asked_core_type || grid.recorded_instructions > 0;
    guess_type(core, has_vector_work ? KernelType::cube_and_two_vectors : KernelType::cube_only,
               at);
  }
  if (core.is_cube()) return true;
  checks::Limits::count(core, at);
  if (!grid.is_mixed()) notify(core, event::NoCoreOfThatKind{"cube", at});
  return false;
}

void require_mixed_kernel(const Instruction& at) {
  Core& core = Core::current();
  if (core.grid.is_probe) throw CubeWorkFound{};
  if (!core.grid.is_type_declared && !core.grid.is_mixed())
    guess_type(core, KernelType::cube_and_two_vectors, at);
}

}  // namespace wavetile::sim
