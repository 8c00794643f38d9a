// DumpTensor for the C API, which has pointers in place of tensors.
#pragma once

#include "ascendc/kernel/print.h"

inline namespace simulated_cann {

template <class T>
void asc_dump_gm(const T* elements, uint32_t label, uint32_t count,
                 wavetile::sim::Site site = wavetile::sim::Site()) {
  const wavetile::sim::Instruction at{"asc_dump_gm", site};
  wavetile::sim::request::GlobalDumpTensor{AscendC::simulated_global(elements), label, count, at}
      .execute();
}

#define WAVETILE_SIM_DUMP(name, memory)                                                           \
  template <class T>                                                                              \
  void name(const T* elements, uint32_t label, uint32_t count,                                    \
            wavetile::sim::Site site = wavetile::sim::Site()) {                                   \
    namespace sim = wavetile::sim;                                                                \
    const sim::Instruction at{#name, site};                                                       \
    const sim::Local tensor = sim::tensor_at_pointer(reinterpret_cast<uintptr_t>(elements),       \
                                                     sim::type_of<T>(), at, sim::Memory::memory); \
    sim::request::LocalDumpTensor{tensor, label, count, at}.execute();                            \
  }
WAVETILE_SIM_DUMP(asc_dump_ubuf, ub)
WAVETILE_SIM_DUMP(asc_dump_l1buf, l1)
WAVETILE_SIM_DUMP(asc_dump_cbuf, l0c)
#undef WAVETILE_SIM_DUMP

}  // namespace simulated_cann
