#pragma once

#include <cstdint>

namespace wavetile {

enum class DeviceType : std::uint8_t {
  unknown,  ///< The back end finds out, which on a device takes a query to the driver.
  host,
  cuda,
  /// A shape and a type, with no memory. A call on such views refuses what it would refuse of real
  /// ones, as far as shapes, types and options show, and otherwise does nothing.
  meta,
  ascend,
};

/// Where a tensor's memory is.
struct Device {
  DeviceType type = DeviceType::unknown;
  int index = 0;  ///< Which GPU or NPU.

  bool operator==(const Device&) const = default;
};

}  // namespace wavetile
