cmake_minimum_required(VERSION 3.25)
project(wavetile VERSION 0.2.0 LANGUAGES CXX
        DESCRIPTION "Fused transducer losses and other operators, and a simulator for Ascend C")

option(WAVETILE_BUILD_TESTS "Build the C++ tests and examples" OFF)
option(WAVETILE_WERROR "Make warnings in our own code errors" OFF)
option(WAVETILE_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(WAVETILE_PORTABLE_WHEEL "Put GCC's libraries into the Python package, for `make wheel`" OFF)
option(WAVETILE_FUZZ "Build the fuzzer, which needs Clang and WAVETILE_SANITIZE" OFF)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

if(WAVETILE_SANITIZE)
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all -g1)
  add_link_options(-fsanitize=address,undefined)
endif()
if(WAVETILE_FUZZ)
  # Edges only: tracing each comparison as well would make the tests several times slower.
  add_compile_options(-fsanitize-coverage=inline-8bit-counters,pc-table)
endif()
set(WAVETILE_WARNINGS -Wall -Wextra -Wpedantic -Wshadow -Wconversion $<$<BOOL:${WAVETILE_WERROR}>:-Werror>)
if(WAVETILE_SANITIZE AND CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  # The sanitizers' own code hides from GCC that an empty std::optional is never read.
  list(APPEND WAVETILE_WARNINGS -Wno-maybe-uninitialized)
endif()
# The error bounds assume that arithmetic is done as written, whatever flags the caller adds.
set(WAVETILE_STRICT_ARITHMETIC -fno-fast-math -ffp-contract=off)
# Parsing these again would be two fifths of a typical source's compile time.
set(WAVETILE_COMMON_HEADERS
  <algorithm> <array> <cmath> <functional> <map> <memory> <optional> <span> <sstream> <vector>)

if(SKBUILD)
  find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
endif()
find_package(OpenMP REQUIRED COMPONENTS CXX)
include(GNUInstallDirs)
include(cmake/header_libraries.cmake)
include(cmake/cuda.cmake)

add_subdirectory(sim)
add_subdirectory(src)
include(cmake/install.cmake)

if(WAVETILE_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
  if(NOT WAVETILE_SANITIZE)
    add_subdirectory(benchmarks/ascend)
  endif()
  add_subdirectory(examples/cpp)
  add_subdirectory(examples/simulator)
endif()
if(SKBUILD)
  add_subdirectory(python)
endif()
