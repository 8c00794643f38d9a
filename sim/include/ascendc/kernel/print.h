// Printing from a kernel. Cores run one at a time, so their lines do not mix.
#pragma once

#include <cstdio>

#include "ascendc/kernel/tensor.h"

namespace AscendC {
inline namespace simulated {

/// As the C function, except that %f also takes half and bfloat16_t.
template <class... Arguments>
void printf(const char* format, const Arguments&... arguments) {
  [[maybe_unused]] const auto promoted = [](const auto& value) {
    using T = std::decay_t<decltype(value)>;
    if constexpr (std::is_same_v<T, half> || std::is_same_v<T, bfloat16_t>) {
      return sim::decode(sim::type_of<T>(), &value);
    } else {
      return value;
    }
  };
  // Without the spare argument, compilers would warn of a format that has none.
  if (sim::may_print()) std::printf(format, promoted(arguments)..., 0);
}

template <class... Arguments>
void PRINTF(const char* format, const Arguments&... arguments) {
  AscendC::printf(format, arguments...);
}

template <class T>
void DumpTensor(const LocalTensor<T>& tensor, uint32_t label, uint32_t count,
                sim::Site site = sim::Site()) {
  sim::request::LocalDumpTensor{tensor.simulated(), label, count, {"DumpTensor", site}}.execute();
}

template <class T>
void DumpTensor(const GlobalTensor<T>& tensor, uint32_t label, uint32_t count,
                sim::Site site = sim::Site()) {
  sim::request::GlobalDumpTensor{tensor.simulated(), label, count, {"DumpTensor", site}}.execute();
}

}  // namespace simulated
}  // namespace AscendC
