find_package(nanobind CONFIG REQUIRED)

set(declarations "${CMAKE_CURRENT_SOURCE_DIR}/wavetile/_declarations.py")
add_custom_command(OUTPUT declarations.h
  COMMAND Python::Interpreter "${CMAKE_CURRENT_SOURCE_DIR}/bindings/generate.py" "${declarations}"
          declarations.h
  DEPENDS bindings/generate.py "${declarations}")

# Built for speed, not size: a small call spends most of its time here.
nanobind_add_module(_native NOMINSIZE NB_SUPPRESS_WARNINGS
  bindings/module.cpp
  bindings/operand.cpp
  bindings/operators.cpp
  bindings/probes.cpp
  bindings/trace.cpp
  declarations.h)
target_compile_options(_native PRIVATE ${WAVETILE_WARNINGS})
target_include_directories(_native PRIVATE
  bindings "${CMAKE_CURRENT_BINARY_DIR}" "${PROJECT_SOURCE_DIR}/src"
  $<TARGET_PROPERTY:wavetile::sim,INTERFACE_INCLUDE_DIRECTORIES>)
target_link_libraries(_native PRIVATE wavetile::wavetile)
# Another extension's copy of an inline function must not stand in for ours, nor ours for its.
target_link_options(_native PRIVATE LINKER:--exclude-libs,ALL)
if(WAVETILE_CUDA)
  # Where NVIDIA's wheels put cuBLAS 13 and 12, for products on arrays.
  set_property(TARGET _native APPEND PROPERTY INSTALL_RPATH
    "$ORIGIN/../nvidia/cu13/lib" "$ORIGIN/../nvidia/cublas/lib")
endif()
if(WAVETILE_PORTABLE_WHEEL)
  target_link_options(_native PRIVATE -static-libstdc++)
  # auditwheel would rename its copy. Under its own name, a process loads one OpenMP for both
  # PyTorch and us, and so has one set of workers.
  execute_process(COMMAND "${CMAKE_CXX_COMPILER}" -print-file-name=libgomp.so.1
    OUTPUT_VARIABLE openmp OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
  file(REAL_PATH "${openmp}" openmp)
  install(PROGRAMS "${openmp}" RENAME libgomp.so.1
          DESTINATION wavetile COMPONENT python EXCLUDE_FROM_ALL)
  set_property(TARGET _native APPEND PROPERTY INSTALL_RPATH "$ORIGIN")
endif()

# The generator imports each package that a signature names, so an empty one hides an installed
# wavetile from it. It would also take sigmoid_ for a private name.
file(CONFIGURE OUTPUT wavetile.py CONTENT "")
nanobind_add_stub(native_stub MODULE _native OUTPUT _native.pyi INCLUDE_PRIVATE
  PATTERN_FILE "${CMAKE_CURRENT_SOURCE_DIR}/bindings/stub.pattern"
  PYTHON_PATH $<TARGET_FILE_DIR:_native> DEPENDS _native)
add_custom_target(python_module DEPENDS native_stub wavetile_sim)
install(TARGETS _native LIBRARY DESTINATION wavetile COMPONENT python EXCLUDE_FROM_ALL)
install(FILES "${CMAKE_CURRENT_BINARY_DIR}/_native.pyi"
        DESTINATION wavetile COMPONENT python EXCLUDE_FROM_ALL)
# For `wavetile ascend install`.
install(DIRECTORY "${PROJECT_SOURCE_DIR}/ascend/"
        DESTINATION wavetile/ascend_package COMPONENT python EXCLUDE_FROM_ALL)

# For `wavetile sim`.
install(DIRECTORY "${PROJECT_SOURCE_DIR}/sim/include"
        DESTINATION wavetile/simulator COMPONENT python EXCLUDE_FROM_ALL)
install(TARGETS wavetile_sim ARCHIVE DESTINATION wavetile/simulator COMPONENT python EXCLUDE_FROM_ALL)

# For `make test-python`: the same objects, with the CUDA kernels run on the host.
if(WAVETILE_BUILD_TESTS)
  add_library(host_cuda_module MODULE $<TARGET_OBJECTS:_native>)
  set_target_properties(host_cuda_module PROPERTIES PREFIX "")
  target_link_libraries(host_cuda_module PRIVATE nanobind-static wavetile_on_host_cuda)
  target_link_options(host_cuda_module PRIVATE LINKER:--exclude-libs,ALL)
endif()
