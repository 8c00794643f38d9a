// What tests can see of the stand-in for CANN. stand_in_torch_npu.py repeats it for ctypes.
#pragma once

#include <cstdint>

struct StandInRecord {
  void* stream;  ///< This and the device are the last launch's.
  std::int32_t device;
  std::int32_t launches;
  std::int32_t waits;
  bool is_capturing;  ///< A test sets it, to have every stream captured into a graph.
};
