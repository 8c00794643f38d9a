// The macros for tiling keys, in C++11. Like the vendor's header, it declares no type's code.
#pragma once

#include <cstdint>
#include <initializer_list>

uint64_t EncodeKey(std::initializer_list<uint64_t> arguments);

#define ASCENDC_TPL_INPUT(index) (index)
#define ASCENDC_TPL_DATATYPE_DECL(name, ...) EncodeKey({__VA_ARGS__})
#define ASCENDC_TPL_BOOL_DECL ASCENDC_TPL_DATATYPE_DECL
#define ASCENDC_TPL_ARGS_DECL(name, ...) \
  static const uint64_t declaredFields[] { __VA_ARGS__ }
#define ASCENDC_TPL_SEL(...) static_assert(true, "")
#define GET_TPL_TILING_KEY(...) EncodeKey({__VA_ARGS__})
