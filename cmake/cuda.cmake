# Decides whether the cuda back end is built, and sets WAVETILE_CUDA. Unless the caller has set it
# to ON, what stands in the way is no error, and goes into WAVETILE_WHY_NO_CUDA for `wavetile info`.
include("${CMAKE_CURRENT_LIST_DIR}/find_nvcc.cmake")

set(insist "with -Ccmake.define.WAVETILE_CUDA=ON")
if(DEFINED WAVETILE_CUDA AND NOT WAVETILE_CUDA)
  set(WAVETILE_WHY_NO_CUDA "WAVETILE_CUDA was OFF; reinstall it without that setting")
elseif(DEFINED ENV{WAVETILE_CUDA_HAS_FAILED}) # build_backend.py is trying again.
  set(WAVETILE_WHY_NO_CUDA "it failed to compile; to see the messages, reinstall it ${insist}")
else()
  wavetile_find_driver(driver)
  if(driver OR WAVETILE_CUDA)
    wavetile_find_nvcc("${driver}" nvcc WAVETILE_WHY_NO_CUDA)
  else()
    set(WAVETILE_WHY_NO_CUDA "there was no NVIDIA driver; reinstall it where there is one, or ${insist}")
  endif()
endif()
if(WAVETILE_WHY_NO_CUDA)
  if(WAVETILE_CUDA)
    message(FATAL_ERROR "WAVETILE_CUDA is ON, but ${WAVETILE_WHY_NO_CUDA}")
  endif()
  message(STATUS "wavetile is built without its cuda back end: ${WAVETILE_WHY_NO_CUDA}")
  set(WAVETILE_CUDA OFF)
  return()
endif()
message(STATUS "wavetile's cuda back end is built with ${nvcc}")
set(WAVETILE_CUDA ON)

set(CMAKE_CUDA_COMPILER "${nvcc}")
set(CMAKE_CUDA_ARCHITECTURES 80) # For CMake's own trials. src/cuda names its targets' code itself.
set(CMAKE_CUDA_RUNTIME_LIBRARY None)
# The nvcc of NVIDIA's wheels looks in lib64 for what they put in lib.
cmake_path(GET nvcc PARENT_PATH nvcc_folder)
set(ENV{LIBRARY_PATH} "${nvcc_folder}/../lib:$ENV{LIBRARY_PATH}")
enable_language(CUDA)
set(CMAKE_CUDA_STANDARD 20)
if(CMAKE_VERSION VERSION_LESS 3.25.2) # Debian 12's, which does not know that nvcc has C++20.
  set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20)
  set(CMAKE_CUDA20_EXTENSION_COMPILE_OPTION -std=c++20)
endif()

# FindCUDAToolkit would want files that NVIDIA's wheels lack. Another toolkit may be on
# CMAKE_PREFIX_PATH or CPATH, so only nvcc's own folders are searched, and its headers come first.
find_package(Threads REQUIRED)
find_library(cuda_runtime cudart_static NO_CACHE REQUIRED NO_DEFAULT_PATH
  PATHS "${nvcc_folder}/../lib" ${CMAKE_CUDA_IMPLICIT_LINK_DIRECTORIES})
add_library(wavetile_cuda_runtime INTERFACE IMPORTED)
set_target_properties(wavetile_cuda_runtime PROPERTIES SYSTEM OFF)
target_include_directories(wavetile_cuda_runtime INTERFACE ${CMAKE_CUDA_TOOLKIT_INCLUDE_DIRECTORIES})
target_link_libraries(wavetile_cuda_runtime INTERFACE "${cuda_runtime}" Threads::Threads rt ${CMAKE_DL_LIBS})

set(known_gpus 75 80 90) # Turing, Ampere and Ada, and Hopper.
if(CMAKE_CUDA_COMPILER_VERSION VERSION_GREATER_EQUAL 12.8)
  list(APPEND known_gpus 100 120) # Blackwell, for data centres and for desks.
endif()
set(WAVETILE_CUDA_ARCHITECTURES "${known_gpus}" CACHE STRING
    "The GPUs that get machine code. A later one compiles the kernels when it first runs them.")
