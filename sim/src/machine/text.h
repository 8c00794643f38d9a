#pragma once

#include <iomanip>
#include <sstream>
#include <string>

#include "wavetile/sim/operands.h"

namespace wavetile::sim {

inline std::ostream& operator<<(std::ostream& stream, const Instruction& at) {
  return stream << at.name << " at " << at.site.file << ':' << at.site.line;
}

inline std::ostream& operator<<(std::ostream& stream, Type type) {
  constexpr const char* names[] = {"float",    "half",    "bfloat16_t", "int8_t",
                                   "uint8_t",  "int16_t", "uint16_t",   "int32_t",
                                   "uint32_t", "int64_t", "uint64_t",   "int4b_t"};
  return stream << names[static_cast<int>(type)];
}

inline std::ostream& operator<<(std::ostream& stream, Pipe pipe) {
  constexpr const char* names[] = {"S", "V", "MTE2", "MTE3", "MTE1", "M", "FIX"};
  return stream << names[static_cast<int>(pipe)];
}

inline std::ostream& operator<<(std::ostream& stream, Memory memory) {
  constexpr const char* names[] = {"UB", "L1", "L0A", "L0B", "L0C", "bias table", "Fixpipe buffer"};
  return stream << names[static_cast<int>(memory)];
}

template <class... Parts>
std::string text(const Parts&... parts) {
  std::ostringstream stream;
  stream.imbue(std::locale::classic());
  (stream << ... << parts);
  return stream.str();
}

inline std::string fixed(double value, int decimals) {
  return text(std::fixed, std::setprecision(decimals), value);
}

}  // namespace wavetile::sim
