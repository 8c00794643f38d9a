add_library(wavetile_objects OBJECT
  ascend/acl.cpp
  ascend/asin_grad.cpp
  ascend/call.cpp
  ascend/host/asin_grad.cpp
  ascend/host/matmul_activation.cpp
  ascend/host/matmul_bias.cpp
  ascend/host/rnnt_loss.cpp
  ascend/host/sigmoid.cpp
  ascend/matmul.cpp
  ascend/rnnt_loss.cpp
  ascend/sigmoid.cpp
  core/host_access.cpp
  core/overlap.cpp
  core/parallel.cpp
  core/staging.cpp
  core/strided_loop.cpp
  core/tensor_view.cpp
  cpu/dispatch.cpp
  cpu/elementwise/asin_grad.cpp
  cpu/elementwise/map.cpp
  cpu/elementwise/round.cpp
  cpu/elementwise/sigmoid.cpp
  cpu/gemm/blocked.cpp
  cpu/gemm/gemv.cpp
  cpu/gemm/matmul.cpp
  cpu/gemm/plan.cpp
  cpu/gemm/prepacked.cpp
  cpu/joiner/backward.cpp
  cpu/joiner/bounds.cpp
  cpu/joiner/input_gradients.cpp
  cpu/joiner/joiner.cpp
  cpu/joiner/operators.cpp
  cpu/joiner/scoring.cpp
  cpu/probes.cpp
  cpu/transducer/bounded_pass.cpp
  cpu/transducer/diagonals.cpp
  cpu/transducer/forward_backward.cpp
  cpu/transducer/given_arcs.cpp
  cpu/transducer/gradient.cpp
  cpu/transducer/lattice_loss.cpp
  cpu/transducer/log_probs.cpp
  cpu/transducer/passes.cpp
  cpu/transducer/remote_joiner.cpp
  cpu/transducer/rnnt_align.cpp
  cpu/transducer/rnnt_arcs.cpp
  cpu/transducer/rnnt_lattice_pass.cpp
  cpu/transducer/rnnt_loss.cpp
  cpu/transducer/rows.cpp
  cpu/transducer/skipping.cpp
  cpu/transducer/upper_bounds.cpp
  ops/asin_grad.cpp
  ops/checks.cpp
  ops/info.cpp
  ops/joiner.cpp
  ops/lattice_loss.cpp
  ops/lattice_passes.cpp
  ops/matmul.cpp
  ops/rnnt_align.cpp
  ops/rnnt_loss.cpp
  ops/sigmoid.cpp
  ops/transducer_checks.cpp
  transducer/batch.cpp
  transducer/problem.cpp
  transducer/reduction.cpp
  transducer/tdt.cpp)
target_compile_options(wavetile_objects PRIVATE ${WAVETILE_WARNINGS} ${WAVETILE_STRICT_ARITHMETIC})
target_compile_definitions(wavetile_objects PRIVATE WAVETILE_VERSION="${PROJECT_VERSION}")
target_include_directories(wavetile_objects PRIVATE
  "${PROJECT_SOURCE_DIR}/include" . ascend/host "${PROJECT_SOURCE_DIR}/ascend"
  "${PROJECT_SOURCE_DIR}/sim/include")
target_link_libraries(wavetile_objects PRIVATE OpenMP::OpenMP_CXX)
target_precompile_headers(wavetile_objects PRIVATE ${WAVETILE_COMMON_HEADERS})
# What every build has, with or without CUDA.
set(objects $<TARGET_OBJECTS:wavetile_sim_objects> $<TARGET_OBJECTS:wavetile_objects>)

# For a target whose sources include kernels, for the instruction set `isa`.
function(wavetile_compile_as_kernels target isa)
  # Optimised in every build type: a helper left out of line could be shared with baseline code.
  target_compile_options(${target} PRIVATE ${WAVETILE_WARNINGS} ${WAVETILE_STRICT_ARITHMETIC}
    -O2 ${ARGN})
  if(WAVETILE_SANITIZE)
    # Checking each temporary vector of the unrolled kernels takes GCC from seconds to many minutes.
    # Accesses to tensors, scratch and arrays are still checked.
    target_compile_options(${target} PRIVATE
      -fno-sanitize-address-use-after-scope -fno-sanitize=null,alignment,object-size,vptr)
    if(WAVETILE_FUZZ)
      # Likewise for Clang. The fuzzer still sees which paths the plans take.
      target_compile_options(${target} PRIVATE
        -fno-sanitize-coverage=inline-8bit-counters,pc-table -fno-sanitize=pointer-overflow)
    endif()
  elseif(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
    # On x86, GCC interleaves independent chains of instructions only when asked.
    target_compile_options(${target} PRIVATE -fschedule-insns -fsched-pressure)
  endif()
  target_compile_definitions(${target} PRIVATE
    WAVETILE_ISA=${isa} WAVETILE_ISA_NAME="${isa}" WAVETILE_ISA_HEADER="cpu/simd/${isa}.h")
  target_include_directories(${target} PRIVATE
    "${PROJECT_SOURCE_DIR}/src" "${PROJECT_SOURCE_DIR}/include")
  target_link_libraries(${target} PRIVATE wavetile_xsimd)
endfunction()

# Compiles all the CPU kernels into one object file for the instruction set `isa`.
function(wavetile_add_kernels isa)
  set(target wavetile_kernels_${isa})
  add_library(${target} OBJECT cpu/kernel_table.cpp)
  wavetile_compile_as_kernels(${target} ${isa} ${ARGN})
  set(objects ${objects} $<TARGET_OBJECTS:${target}> PARENT_SCOPE)
  set_property(GLOBAL APPEND PROPERTY WAVETILE_INSTRUCTION_SETS ${isa})
endfunction()

if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64)$")
  set(avx2_flags -mavx2 -mfma -mf16c)
  wavetile_add_kernels(sse2)
  wavetile_add_kernels(avx2 ${avx2_flags})
  wavetile_add_kernels(avx512 ${avx2_flags} -mavx512f -mavx512cd -mavx512dq -mavx512bw -mavx512vl)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64)$")
  wavetile_add_kernels(neon)
else()
  message(FATAL_ERROR "wavetile runs on x86-64 and 64-bit Arm, not on ${CMAKE_SYSTEM_PROCESSOR}")
endif()
set(WAVETILE_OBJECTS ${objects} CACHE INTERNAL "")

add_library(wavetile ${objects} ops/backends.cpp)
add_library(wavetile::wavetile ALIAS wavetile)
target_compile_features(wavetile PUBLIC cxx_std_20)
target_compile_options(wavetile PRIVATE ${WAVETILE_WARNINGS})
target_include_directories(wavetile
  PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
         $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>
  PRIVATE .)
target_link_libraries(wavetile PRIVATE OpenMP::OpenMP_CXX ${CMAKE_DL_LIBS})

add_subdirectory(cuda)
