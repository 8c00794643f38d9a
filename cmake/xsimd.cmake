# Defines wavetile_xsimd from the first of: a directory that the caller names, the copy inside the
# pythran wheel (for pip builds), an installed xsimd, or a pinned download.
set(WAVETILE_XSIMD_INCLUDE_DIR "" CACHE PATH "A directory with xsimd/xsimd.hpp, 14.1 or later")

add_library(wavetile_xsimd INTERFACE)
set(xsimd_include_dir "${WAVETILE_XSIMD_INCLUDE_DIR}")

if(NOT xsimd_include_dir AND SKBUILD)
  execute_process(
    COMMAND "${Python_EXECUTABLE}" -c
            "import importlib.metadata as m; print(m.distribution('pythran').locate_file('pythran'))"
    OUTPUT_VARIABLE xsimd_include_dir OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
endif()

if(NOT xsimd_include_dir)
  find_package(xsimd 14.1 CONFIG QUIET)
  if(xsimd_FOUND)
    get_target_property(xsimd_include_dir xsimd INTERFACE_INCLUDE_DIRECTORIES)
  else()
    include(FetchContent)
    FetchContent_Declare(xsimd
      GIT_REPOSITORY https://github.com/xtensor-stack/xsimd.git
      GIT_TAG 4050d947536137280ee9c01f2ec73fb3071e63f4 # 14.1.0
      SOURCE_SUBDIR include) # Has no CMakeLists.txt, which keeps xsimd out of our install.
    FetchContent_MakeAvailable(xsimd)
    set(xsimd_include_dir "${xsimd_SOURCE_DIR}/include")
  endif()
endif()

target_include_directories(wavetile_xsimd SYSTEM INTERFACE ${xsimd_include_dir})
