# All but CUTLASS's kernels. The tests compile these for a host too.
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
  gemm/activation.cu
  gemm/float32.cu
  gemm/matmul.cu
  plan.cpp
  resize.cu
  upload.cu
  workspace.cpp
  ${transducer_sources})
list(TRANSFORM sources PREPEND "${CMAKE_CURRENT_SOURCE_DIR}/")
set(WAVETILE_CUDA_SOURCES ${sources} CACHE INTERNAL "")
if(NOT WAVETILE_CUDA)
  return()
endif()

# Fusing only where the source says so gives an element the same bits in every kernel.
set(nvcc_flags --fmad=false --expt-relaxed-constexpr -Xptxas=--warn-on-spills)
if(WAVETILE_WERROR)
  list(APPEND nvcc_flags --Werror=all-warnings -Xptxas=--warning-as-error)
endif()

# One PTX serves every GPU, so only the last and quickest step of compiling is repeated for each.
list(TRANSFORM WAVETILE_CUDA_ARCHITECTURES PREPEND sm_ OUTPUT_VARIABLE machine_codes)
list(JOIN machine_codes , machine_codes)
set(sm80_code "arch=compute_80,code=[compute_80,${machine_codes}]")
set(sm90_code arch=compute_90a,code=sm_90a)
set(generations 80)
if(90 IN_LIST WAVETILE_CUDA_ARCHITECTURES)
  list(PREPEND generations 90)
endif()

function(wavetile_add_cuda_objects target code)
  add_library(${target} OBJECT ${ARGN})
  set_target_properties(${target} PROPERTIES CUDA_ARCHITECTURES OFF)
  target_compile_options(${target} PRIVATE
    "$<$<COMPILE_LANGUAGE:CUDA>:${nvcc_flags};--generate-code=${code}>"
    "$<$<COMPILE_LANGUAGE:CXX>:${WAVETILE_WARNINGS}>")
  target_include_directories(${target} PRIVATE .. "${PROJECT_SOURCE_DIR}/include")
  target_link_libraries(${target} PRIVATE CUDA::cudart_static)
  target_sources(wavetile PRIVATE $<TARGET_OBJECTS:${target}>)
endfunction()

# Each takes up to three minutes to compile, so there is one for each generation, tile and pair of
# types.
foreach(generation IN LISTS generations)
  foreach(tile large small)
    foreach(type half nv_bfloat16)
      foreach(result float __${type})
        set(target wavetile_sm${generation}_${tile}_${type}_to_${result})
        wavetile_add_cuda_objects(${target} "${sm${generation}_code}" gemm/cutlass/sm${generation}.cu)
        target_compile_definitions(${target} PRIVATE
          WAVETILE_ELEMENT=__${type} WAVETILE_RESULT=${result} WAVETILE_TILE=${tile})
        target_link_libraries(${target} PRIVATE wavetile_cutlass)
      endforeach()
    endforeach()
  endforeach()
endforeach()

wavetile_add_cuda_objects(wavetile_cuda_objects "${sm80_code}" ${sources})
target_compile_definitions(wavetile_cuda_objects PRIVATE "WAVETILE_HAS_SM90=$<IN_LIST:90,${generations}>")
# Keeping subnormals would double the instructions of each exponential.
set_source_files_properties(${transducer_sources} PROPERTIES COMPILE_OPTIONS --ftz=true)

# The static runtime opens the driver only when called, so the library loads without one.
target_link_libraries(wavetile PRIVATE CUDA::cudart_static)
target_compile_definitions(wavetile PRIVATE WAVETILE_CUDA)
