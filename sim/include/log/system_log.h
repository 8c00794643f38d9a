// CANN's own log, on which repositories build their macros. Only its errors are switched on.
#pragma once

#include <array>
#include <cinttypes>
#include <cstdio>
#include <string>

#include "wavetile/sim/operands.h"

namespace wavetile::sim {

void log_error(const std::string& message, Site site = Site());

template <class... Arguments>
std::string formatted(const char* format, const Arguments&... arguments) {
  std::array<char, 1024> line{};
  // Without the spare argument, compilers would warn of a format that has none.
  std::snprintf(line.data(), line.size(), format, arguments..., 0);
  return line.data();
}

/// The part of CANN that logs, with the caller's line, which a variadic function cannot take last.
struct LogModule {
  LogModule(int64_t /*id*/, Site caller = Site()) : site(caller) {}
  Site site;
};

}  // namespace wavetile::sim

#define DLOG_DEBUG 0
#define DLOG_INFO 1
#define DLOG_WARN 2
#define DLOG_ERROR 3
#define DLOG_NULL 4
#define MSG_LENGTH 1024
// These report again what has just been logged.
#define REPORT_INNER_ERR_MSG(...) static_cast<void>(0)
#define REPORT_PREDEFINED_ERR_MSG REPORT_INNER_ERR_MSG
#define REPORT_INNER_ERROR REPORT_INNER_ERR_MSG

inline namespace simulated_cann {

enum : uint8_t { DLOG_TYPE_DEBUG, DLOG_TYPE_RUN };
enum : uint8_t { OP = 63, OP_MODULE_ID = OP };

inline int32_t CheckLogLevel(int32_t /*module*/, int32_t level) {
  return level == DLOG_ERROR ? 1 : 0;
}
inline int32_t AlogCheckDebugLevel(int32_t module, int32_t level) {
  return CheckLogLevel(module, level);
}

template <class... Arguments>
void DlogRecord(wavetile::sim::LogModule module, int32_t level, const char* format,
                const Arguments&... arguments) {
  if (level == DLOG_ERROR)
    wavetile::sim::log_error(wavetile::sim::formatted(format, arguments...), module.site);
}
template <class... Arguments>
int32_t AlogRecord(wavetile::sim::LogModule module, uint32_t /*type*/, int32_t level,
                   const char* format, const Arguments&... arguments) {
  DlogRecord(module, level, format, arguments...);
  return 0;
}

}  // namespace simulated_cann
