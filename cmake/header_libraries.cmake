# The header-only libraries that wavetile is compiled with. No installed header includes them.
include(FetchContent)
include("${CMAKE_CURRENT_LIST_DIR}/locate_in_wheel.cmake")

# Defines the target wavetile_<name> from the first of:
#   the directory in WAVETILE_<NAME>_INCLUDE_DIR;
#   for pip builds, WHEEL: a wheel's name, and the folder inside it;
#   an installed PACKAGE, named with its least version, that has the target IMPORTED;
#   a pinned DOWNLOAD, given as the arguments of FetchContent_Declare.
function(wavetile_header_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" IMPORTED "WHEEL;PACKAGE;DOWNLOAD")
  string(TOUPPER "WAVETILE_${name}_INCLUDE_DIR" variable)
  set(include_dir "${${variable}}")

  if(NOT include_dir AND SKBUILD)
    wavetile_locate_in_wheel(include_dir ${arg_WHEEL} COMMAND_ERROR_IS_FATAL ANY)
  endif()

  if(NOT include_dir)
    find_package(${arg_PACKAGE} CONFIG QUIET)
    if(TARGET ${arg_IMPORTED})
      get_target_property(include_dir ${arg_IMPORTED} INTERFACE_INCLUDE_DIRECTORIES)
    else()
      # That subfolder has no CMakeLists.txt, which keeps the library out of our build and install.
      FetchContent_Declare(${arg_DOWNLOAD} SOURCE_SUBDIR include)
      list(GET arg_DOWNLOAD 0 content)
      FetchContent_MakeAvailable(${content})
      set(include_dir "${${content}_SOURCE_DIR}/include")
    endif()
  endif()

  add_library(wavetile_${name} INTERFACE)
  target_include_directories(wavetile_${name} SYSTEM INTERFACE ${include_dir})
endfunction()

set(WAVETILE_XSIMD_INCLUDE_DIR "" CACHE PATH "A directory with xsimd/xsimd.hpp, 14.1 or later")
wavetile_header_library(xsimd
  WHEEL pythran pythran
  PACKAGE xsimd 14.1 IMPORTED xsimd
  DOWNLOAD xsimd GIT_REPOSITORY https://github.com/xtensor-stack/xsimd.git
           GIT_TAG 4050d947536137280ee9c01f2ec73fb3071e63f4) # 14.1.0

# Only the Python package's simulator driver needs JSON.
if(SKBUILD)
  set(WAVETILE_JSON_INCLUDE_DIR "" CACHE PATH "A directory with nlohmann/json.hpp, 3.11 or later")
  wavetile_header_library(json WHEEL nlohmann-json nlohmann_json/include)
endif()
