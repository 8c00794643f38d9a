// An operator's log. Its errors are kept, to say why a host function failed, and the rest dropped.
#pragma once

#include <sys/syscall.h>
#include <unistd.h>

#include <sstream>

#include "log/system_log.h"
#include "register/contexts.h"

namespace wavetile::sim {

template <class... Parts>
std::string listed(const char* problem, const Parts&... parts) {
  std::ostringstream line;
  line << problem;
  ((line << ": " << parts), ...);
  return line.str();
}

}  // namespace wavetile::sim

namespace Ops::Base {
inline namespace simulated {

inline std::string ToString(ge::DataType type) {
  return ge::TypeUtils::DataTypeToSerialString(type);
}
inline std::string ToString(ge::Format format) {
  return ge::TypeUtils::FormatToSerialString(format);
}
std::string ToString(const gert::Shape& shape);

// By its number, since the wheel is built for a glibc that has no gettid.
inline uint64_t GetTid() { return static_cast<uint64_t>(syscall(SYS_gettid)); }
inline const char* GetSafeStr(const char* text) { return text != nullptr ? text : "nil"; }
inline const char* GetSafeStr(const std::string& text) { return text.c_str(); }
inline std::string GetOpInfo(const char* name) { return GetSafeStr(name); }
inline std::string GetOpInfo(const std::string& name) { return name; }
inline std::string GetOpInfo(const gert::Operands* context) {
  return context != nullptr ? context->name : "nil";
}

}  // namespace simulated
}  // namespace Ops::Base

// NOLINTBEGIN(bugprone-macro-parentheses)
#ifndef unlikely
#define unlikely(condition) (condition)
#define likely(condition) (condition)
#endif
#define OP_LOGD(...) static_cast<void>(0)
#define OP_LOGI OP_LOGD
#define OP_LOGW OP_LOGD
#define OP_LOGE(name, ...) ::wavetile::sim::log_error(::wavetile::sim::formatted(__VA_ARGS__))
#define OP_LOGE_WITHOUT_REPORT OP_LOGE
#define D_OP_LOGD OP_LOGD
#define D_OP_LOGI OP_LOGD
#define D_OP_LOGW OP_LOGD
#define D_OP_LOGE OP_LOGE
#define OP_LOGE_LIBOPAPI_REPORT OP_LOGE
#define OpLogSub(module, level, name, ...) DlogRecord(module, level, __VA_ARGS__)
#define OpLogErrSub OpLogSub
#define OP_CHECK_IF(condition, log, action) \
  do {                                      \
    if (condition) {                        \
      log;                                  \
      action;                               \
    }                                       \
  } while (false)
#define OP_CHECK_NULL_WITH_CONTEXT(context, pointer)                          \
  OP_CHECK_IF((pointer) == nullptr, OP_LOGE(context, "%s is null", #pointer), \
              return ge::GRAPH_FAILED)
// NOLINTEND(bugprone-macro-parentheses)

// Each takes the operator, and then a parameter's name, what it was, and what it must be or why
// not.
#define WAVETILE_SIM_INVALID(name, ...) \
  ::wavetile::sim::log_error(::wavetile::sim::listed("invalid", __VA_ARGS__))
#define OP_LOGE_FOR_INVALID_SHAPE WAVETILE_SIM_INVALID
#define OP_LOGE_FOR_INVALID_SHAPE_WITH_REASON WAVETILE_SIM_INVALID
#define OP_LOGE_FOR_INVALID_SHAPES_WITH_REASON WAVETILE_SIM_INVALID
#define OP_LOGE_FOR_INVALID_SHAPEDIM WAVETILE_SIM_INVALID
#define OP_LOGE_FOR_INVALID_SHAPEDIM_WITH_REASON WAVETILE_SIM_INVALID
#define OP_LOGE_FOR_INVALID_SHAPEDIMS_WITH_REASON WAVETILE_SIM_INVALID
#define OP_LOGE_FOR_INVALID_SHAPESIZE WAVETILE_SIM_INVALID
#define OP_LOGE_FOR_INVALID_SHAPESIZE_WITH_REASON WAVETILE_SIM_INVALID
#define OP_LOGE_FOR_INVALID_SHAPESIZES_WITH_REASON WAVETILE_SIM_INVALID
#define OP_LOGE_FOR_INVALID_FORMAT WAVETILE_SIM_INVALID
#define OP_LOGE_FOR_INVALID_FORMAT_WITH_REASON WAVETILE_SIM_INVALID
#define OP_LOGE_FOR_INVALID_FORMATS_WITH_REASON WAVETILE_SIM_INVALID
#define OP_LOGE_FOR_INVALID_DTYPE WAVETILE_SIM_INVALID
#define OP_LOGE_FOR_INVALID_DTYPE_WITH_REASON WAVETILE_SIM_INVALID
#define OP_LOGE_FOR_INVALID_DTYPES_WITH_REASON WAVETILE_SIM_INVALID
#define OP_LOGE_FOR_INVALID_VALUE WAVETILE_SIM_INVALID
#define OP_LOGE_FOR_INVALID_VALUE_WITH_REASON WAVETILE_SIM_INVALID
#define OP_LOGE_FOR_INVALID_VALUES_WITH_REASON WAVETILE_SIM_INVALID
#define OP_LOGE_FOR_INVALID_STRIDE WAVETILE_SIM_INVALID
#define OP_LOGE_FOR_INVALID_LISTSIZE WAVETILE_SIM_INVALID
#define OP_LOGE_FOR_INVALID_LISTSIZE_WITH_REASON WAVETILE_SIM_INVALID
#define OP_LOGE_FOR_INVALID_TENSORNUM WAVETILE_SIM_INVALID
#define OP_LOGE_FOR_INVALID_TENSORNUMS_WITH_REASON WAVETILE_SIM_INVALID
#define OP_LOGE_FOR_INVALID_ARGUMENT_WITH_REASON WAVETILE_SIM_INVALID
#define OP_LOGE_FOR_INVALID_CONFIG_WITH_REASON WAVETILE_SIM_INVALID
#define OP_LOGE_WITH_INVALID_ATTR WAVETILE_SIM_INVALID
#define OP_LOGE_WITH_INVALID_ATTR_SIZE WAVETILE_SIM_INVALID
#define OP_LOGE_WITH_INVALID_INPUT WAVETILE_SIM_INVALID
#define OP_LOGE_WITH_INVALID_INPUT_SHAPE WAVETILE_SIM_INVALID
#define OP_LOGE_WITH_INVALID_INPUT_SHAPESIZE WAVETILE_SIM_INVALID
#define OP_LOGE_WITH_INVALID_INPUT_FORMAT WAVETILE_SIM_INVALID
#define OP_LOGE_WITH_INVALID_INPUT_DTYPE WAVETILE_SIM_INVALID
