find_package(nanobind CONFIG REQUIRED)

# `library` is the wavetile that the module wraps.
function(wavetile_add_module target library)
  # Built for speed, not size: a small call spends most of its time here.
  nanobind_add_module(${target} NOMINSIZE NB_SUPPRESS_WARNINGS
    bindings/module.cpp
    bindings/operand.cpp
    bindings/operators.cpp
    bindings/probes.cpp
    bindings/trace.cpp
    bindings/transducer.cpp)
  target_compile_options(${target} PRIVATE ${WAVETILE_WARNINGS})
  target_include_directories(${target} PRIVATE
    "${PROJECT_SOURCE_DIR}/src" "${PROJECT_SOURCE_DIR}/sim/include")
  target_link_libraries(${target} PRIVATE ${library})
  # Another extension's copy of an inline function must not stand in for ours, nor ours for its.
  target_link_options(${target} PRIVATE LINKER:--exclude-libs,ALL)
endfunction()

wavetile_add_module(_native wavetile::wavetile)
install(TARGETS _native LIBRARY DESTINATION wavetile)

# Only for `make test-python`: the same module, with the CUDA kernels run on the host.
if(WAVETILE_HOST_CUDA_MODULE)
  add_subdirectory("${PROJECT_SOURCE_DIR}/tests/cuda/host" host_cuda EXCLUDE_FROM_ALL)
  wavetile_add_module(host_cuda_module wavetile_on_host_cuda)
  set_target_properties(host_cuda_module PROPERTIES EXCLUDE_FROM_ALL ON SUFFIX .so)
endif()
