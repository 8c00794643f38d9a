# The tests compile these for a host too.
set(transducer_sources
  joiner/backward.cu
  joiner/bounded_pass.cu
  joiner/bounds.cu
  joiner/cell_list.cu
  joiner/joiner.cu
  joiner/operators.cu
  joiner/skipping.cu
  transducer/batch.cu
  transducer/forward_backward.cu
  transducer/gradient.cu
  transducer/lattice_loss.cu
  transducer/log_probs.cu
  transducer/rnnt_align.cu
  transducer/rnnt_lattice_pass.cu
  transducer/rnnt_loss.cu
  transducer/two_step_wavefront.cu)
set(sources
  call.cpp
  device.cpp
  elementwise/asin_grad.cu
  elementwise/sigmoid.cu
  gemm/epilogue.cu
  gemm/gemm.cpp
  gemm/matmul.cu
  plan.cpp
  resize.cu
  upload.cu
  usable.cu
  workspace.cpp
  ${transducer_sources})
list(TRANSFORM sources PREPEND "${CMAKE_CURRENT_SOURCE_DIR}/")
set(WAVETILE_CUDA_SOURCES ${sources} CACHE INTERNAL "")
if(NOT WAVETILE_CUDA)
  file(CONFIGURE OUTPUT why_not_built.txt CONTENT [[R"cmake(@WAVETILE_WHY_NO_CUDA@)cmake"]] @ONLY)
  target_include_directories(wavetile PRIVATE "${CMAKE_CURRENT_BINARY_DIR}")
  return()
endif()

# Fusing only where the source says so gives an element the same bits in every kernel.
set(nvcc_flags --fmad=false --expt-relaxed-constexpr -Xptxas=--warn-on-spills)
if(WAVETILE_WERROR)
  list(APPEND nvcc_flags --Werror=all-warnings -Xptxas=--warning-as-error)
endif()

# The GPUs from Ampere on share one PTX, so only the last and quickest step of compiling is repeated
# for each. The T4 has its own, since it lacks the instructions that round to bfloat16.
set(later_gpus ${WAVETILE_CUDA_ARCHITECTURES})
list(REMOVE_ITEM later_gpus 75)
if(75 IN_LIST WAVETILE_CUDA_ARCHITECTURES)
  list(APPEND nvcc_flags --generate-code=arch=compute_75,code=sm_75)
endif()
list(TRANSFORM later_gpus PREPEND ,sm_)
list(JOIN later_gpus "" machine_codes)
list(APPEND nvcc_flags "--generate-code=arch=compute_80,code=[compute_80${machine_codes}]")

add_library(wavetile_cuda_objects OBJECT ${sources} gemm/cublas.cpp)
set_target_properties(wavetile_cuda_objects PROPERTIES CUDA_ARCHITECTURES OFF)
target_compile_options(wavetile_cuda_objects PRIVATE
  "$<$<COMPILE_LANGUAGE:CUDA>:${nvcc_flags}>" "$<$<COMPILE_LANGUAGE:CXX>:${WAVETILE_WARNINGS}>")
target_include_directories(wavetile_cuda_objects PRIVATE .. "${PROJECT_SOURCE_DIR}/include")
target_link_libraries(wavetile_cuda_objects PRIVATE wavetile_cuda_runtime)
target_sources(wavetile PRIVATE $<TARGET_OBJECTS:wavetile_cuda_objects>)
# Keeping subnormals would double the instructions of each exponential.
set_source_files_properties(${transducer_sources} PROPERTIES COMPILE_OPTIONS --ftz=true)

# The static runtime opens the driver only when called, so the library loads without one.
target_link_libraries(wavetile PRIVATE
  $<BUILD_INTERFACE:wavetile_cuda_runtime> $<INSTALL_INTERFACE:CUDA::cudart_static>)
target_compile_definitions(wavetile PRIVATE WAVETILE_CUDA)
