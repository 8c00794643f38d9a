# Decides whether the cuda back end is built, and finds what it needs.
if(NOT DEFINED WAVETILE_CUDA)
  set(can_run_cuda OFF)
  # Only a driver has this name: the toolkit's stub is libcuda.so.
  find_library(WAVETILE_CUDA_DRIVER libcuda.so.1 PATHS /usr/lib/wsl/lib ENV LD_LIBRARY_PATH)
  if(WAVETILE_CUDA_DRIVER AND NOT CMAKE_CROSSCOMPILING)
    include(CheckLanguage)
    check_language(CUDA)
    find_package(CUDAToolkit 12.4 QUIET)
    if(CMAKE_CUDA_COMPILER AND CUDAToolkit_FOUND)
      set(can_run_cuda ON)
    endif()
  endif()
endif()
option(WAVETILE_CUDA "Build the cuda back end; by default, where nvcc and a driver are" ${can_run_cuda})
set(WAVETILE_CUTLASS_INCLUDE_DIR "" CACHE PATH "A directory with cutlass/cutlass.h, release 4.2")
message(STATUS "wavetile's cuda back end: ${WAVETILE_CUDA}")
if(NOT WAVETILE_CUDA)
  return()
endif()

set(CMAKE_CUDA_ARCHITECTURES 80) # For CMake's own trials. src/cuda names its targets' code itself.
enable_language(CUDA)
set(CMAKE_CUDA_STANDARD 20)
if(CMAKE_VERSION VERSION_LESS 3.25.2) # Debian 12's, which does not know that nvcc has C++20.
  set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20)
  set(CMAKE_CUDA20_EXTENSION_COMPILE_OPTION -std=c++20)
endif()
find_package(CUDAToolkit 12.4 REQUIRED)

set(known_gpus 80 90) # Ampere and Ada, and Hopper.
if(CMAKE_CUDA_COMPILER_VERSION VERSION_GREATER_EQUAL 12.8)
  list(APPEND known_gpus 100 120) # Blackwell, for data centres and for desks.
endif()
set(WAVETILE_CUDA_ARCHITECTURES "${known_gpus}" CACHE STRING
    "The GPUs that get machine code. Any other compiles the kernels when it first runs them.")

# CUTLASS comes from the first of: a directory that the caller names, the nvidia-cutlass wheel (for
# pip builds), or a pinned download.
set(cutlass_include_dir "${WAVETILE_CUTLASS_INCLUDE_DIR}")

if(NOT cutlass_include_dir AND SKBUILD)
  execute_process(
    COMMAND "${Python_EXECUTABLE}" -c "import importlib.metadata as m
print(m.distribution('nvidia-cutlass').locate_file('cutlass_library/source/include'))"
    OUTPUT_VARIABLE cutlass_include_dir OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
endif()

if(NOT cutlass_include_dir)
  include(FetchContent)
  FetchContent_Declare(cutlass
    GIT_REPOSITORY https://github.com/NVIDIA/cutlass.git
    GIT_TAG v4.2.0
    GIT_SHALLOW ON
    SOURCE_SUBDIR include) # Has no CMakeLists.txt, which keeps CUTLASS's own build out of ours.
  FetchContent_MakeAvailable(cutlass)
  set(cutlass_include_dir "${cutlass_SOURCE_DIR}/include")
endif()

add_library(wavetile_cutlass INTERFACE)
target_include_directories(wavetile_cutlass SYSTEM INTERFACE "${cutlass_include_dir}")
