# Finds NVIDIA's driver, and a compiler whose output that driver can run.

# Sets `result` to the newest release of CUDA that the driver runs, such as 12.4, or to nothing.
function(wavetile_find_driver result)
  set(printed "")
  if(NOT CMAKE_CROSSCOMPILING)
    try_run(status has_compiled SOURCES "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/driver_version.cpp"
      NO_CACHE LINK_LIBRARIES ${CMAKE_DL_LIBS} RUN_OUTPUT_STDOUT_VARIABLE printed)
  endif()
  set(${result} "${printed}" PARENT_SCOPE)
endfunction()

# Sets `result` to the compilers to try. One that the caller names is the only one.
function(wavetile_list_nvccs result)
  if(CMAKE_CUDA_COMPILER)
    set(${result} "${CMAKE_CUDA_COMPILER}" PARENT_SCOPE)
    return()
  elseif(NOT "$ENV{CUDACXX}" STREQUAL "")
    get_filename_component(named "$ENV{CUDACXX}" PROGRAM PROGRAM_ARGS options)
    set(ENV{CUDAFLAGS} "$ENV{CUDAFLAGS} ${options}")
    set(${result} "${named}" PARENT_SCOPE)
    return()
  endif()
  find_program(on_path nvcc NO_CACHE NO_DEFAULT_PATH PATHS ENV PATH)
  if(SKBUILD)
    execute_process(COMMAND "${Python_EXECUTABLE}" -c "import importlib.metadata as m
print(m.distribution('nvidia-cuda-nvcc').locate_file('nvidia/cu13/bin/nvcc'))"
      OUTPUT_VARIABLE in_wheel OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
  endif()
  set(found "")
  foreach(each "${on_path}" "${in_wheel}" "$ENV{CUDA_HOME}/bin/nvcc" "$ENV{CUDA_PATH}/bin/nvcc"
               /usr/local/cuda/bin/nvcc)
    if(EXISTS "${each}")
      # nvcc finds its toolkit from its own path, so links are followed, except for one to ccache.
      file(REAL_PATH "${each}" real)
      if(real MATCHES "/nvcc$")
        set(each "${real}")
      endif()
      list(APPEND found "${each}")
    endif()
  endforeach()
  list(REMOVE_DUPLICATES found)
  set(${result} "${found}" PARENT_SCOPE)
endfunction()

# Sets `result` to what is wrong with `nvcc`, or to nothing.
function(wavetile_judge_nvcc nvcc driver result)
  execute_process(COMMAND "${nvcc}" --version OUTPUT_VARIABLE printed ERROR_QUIET)
  string(REGEX MATCH "release (([0-9]+)\\.[0-9]+)" release "${printed}")
  set(fault "")
  if(NOT release)
    set(fault "does not run")
  elseif(CMAKE_MATCH_1 VERSION_LESS 12.4)
    set(fault "is CUDA ${CMAKE_MATCH_1}, which is too old")
  elseif(driver AND CMAKE_MATCH_2 VERSION_GREATER driver) # Within a major release, any will do.
    set(fault "is CUDA ${CMAKE_MATCH_1}, which is too new for the driver")
  else()
    # Each release refuses the compilers and the C libraries that came after it.
    set(trial "${CMAKE_CURRENT_BINARY_DIR}/CMakeFiles/nvcc_trial.cu")
    file(WRITE "${trial}" "#include <cuda_bf16.h>\n#include <algorithm>\n#include <cmath>\n")
    separate_arguments(flags UNIX_COMMAND "$ENV{CUDAFLAGS} ${CMAKE_CUDA_FLAGS} -std=c++20")
    execute_process(
      COMMAND "${nvcc}" -ccbin "${CMAKE_CUDA_HOST_COMPILER}" ${flags} -c "${trial}" -o "${trial}.o"
      RESULT_VARIABLE status OUTPUT_VARIABLE printed ERROR_VARIABLE printed)
    if(NOT status EQUAL 0)
      string(REGEX MATCH "(error|fatal)[^\n]*" first_error "${printed}")
      set(fault "fails with ${CMAKE_CUDA_HOST_COMPILER}, which CUDAHOSTCXX replaces (${first_error})")
    endif()
  endif()
  set(${result} "${fault}" PARENT_SCOPE)
endfunction()

# Sets `result` to the first compiler that will do, or else `why_not` to the reason and the remedy.
function(wavetile_find_nvcc driver result why_not)
  if(NOT CMAKE_CUDA_HOST_COMPILER)
    set(hosts $ENV{CUDAHOSTCXX} "${CMAKE_CXX_COMPILER}")
    list(GET hosts 0 CMAKE_CUDA_HOST_COMPILER)
    set(CMAKE_CUDA_HOST_COMPILER "${CMAKE_CUDA_HOST_COMPILER}" PARENT_SCOPE)
  endif()
  wavetile_list_nvccs(candidates)
  set(faults "")
  foreach(nvcc IN LISTS candidates)
    wavetile_judge_nvcc("${nvcc}" "${driver}" fault)
    if(NOT fault)
      set(${result} "${nvcc}" PARENT_SCOPE)
      return()
    endif()
    string(APPEND faults "${nvcc} ${fault}; ")
  endforeach()
  if(NOT faults)
    set(faults "there was no nvcc; ")
  endif()
  if(driver AND driver VERSION_LESS 13)
    string(CONCAT remedy "the driver runs at most CUDA ${driver}, and pip has nvcc only for CUDA 13. "
      "Update the driver to release 580 or later, or put the nvcc of CUDA 12.4 to 12.9 on PATH, "
      "and reinstall it")
  else()
    string(CONCAT remedy "put the nvcc of CUDA 12.4 or later on PATH, or let pip bring one by "
      "leaving out --no-build-isolation, and reinstall it")
  endif()
  set(${why_not} "${faults}${remedy}" PARENT_SCOPE)
endfunction()
