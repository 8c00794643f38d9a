# All but CUTLASS's kernels. The tests compile these for a host too.
set(sources
  call.cpp
  device.cpp
  elementwise/asin_grad.cu
  elementwise/sigmoid.cu
  gemm/float32.cu
  gemm/matmul.cu
  plan.cpp
  transducer/rnnt_loss.cu
  upload.cu
  workspace.cpp)
list(TRANSFORM sources PREPEND "${CMAKE_CURRENT_SOURCE_DIR}/")
set(WAVETILE_CUDA_SOURCES ${sources} CACHE INTERNAL "")
if(NOT WAVETILE_CUDA)
  return()
endif()

set(nvcc_flags --expt-relaxed-constexpr -Xptxas=--warn-on-spills)
if(WAVETILE_WERROR)
  list(APPEND nvcc_flags --Werror=all-warnings -Xptxas=--warning-as-error)
endif()

function(wavetile_add_cuda_objects target)
  add_library(${target} OBJECT ${ARGN})
  target_compile_options(${target} PRIVATE
    "$<$<COMPILE_LANGUAGE:CUDA>:${nvcc_flags}>" "$<$<COMPILE_LANGUAGE:CXX>:${WAVETILE_WARNINGS}>")
  target_include_directories(${target} PRIVATE .. "${PROJECT_SOURCE_DIR}/include")
  target_link_libraries(${target} PRIVATE CUDA::cudart_static)
  target_sources(wavetile PRIVATE $<TARGET_OBJECTS:${target}>)
endfunction()

set(WAVETILE_SM80_ARCHITECTURES 80 CACHE STRING
    "What CUTLASS's sm_80 kernels are compiled for. Any other GPU compiles them on first use.")
# Each takes up to three minutes to compile, so there is one for each architecture and type.
foreach(type half nv_bfloat16)
  foreach(architecture 90 80)
    set(target wavetile_sm${architecture}_${type})
    wavetile_add_cuda_objects(${target} gemm/cutlass/sm${architecture}.cu)
    target_compile_definitions(${target} PRIVATE WAVETILE_ELEMENT=__${type})
    target_link_libraries(${target} PRIVATE wavetile_cutlass)
  endforeach()
  set_target_properties(wavetile_sm90_${type} PROPERTIES CUDA_ARCHITECTURES 90a-real)
  set_target_properties(wavetile_sm80_${type} PROPERTIES
    CUDA_ARCHITECTURES "${WAVETILE_SM80_ARCHITECTURES}")
endforeach()

wavetile_add_cuda_objects(wavetile_cuda_objects ${sources})
# Fusing only where the source says so gives an element the same bits in a pack as alone.
set_source_files_properties(elementwise/asin_grad.cu elementwise/sigmoid.cu
  PROPERTIES COMPILE_OPTIONS --fmad=false)
# Keeping subnormals would double the instructions of each exponential.
set_source_files_properties(transducer/rnnt_loss.cu
  PROPERTIES COMPILE_OPTIONS "--fmad=false;--ftz=true")

# The static runtime opens the driver only when called, so the library loads without one.
target_link_libraries(wavetile PRIVATE CUDA::cudart_static)
target_compile_definitions(wavetile PRIVATE WAVETILE_CUDA)
