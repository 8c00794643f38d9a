# What a program needs to call the operators: the stand-ins for CANN and the installed package.
add_library(wavetile_aclnn INTERFACE)
target_include_directories(wavetile_aclnn INTERFACE
  "${PROJECT_SOURCE_DIR}/sim/include" "${PROJECT_SOURCE_DIR}/src/ascend/host")
target_link_libraries(wavetile_aclnn INTERFACE wavetile::wavetile)

add_library(aclnn_test_device STATIC aclnn/device.cpp)
target_link_libraries(aclnn_test_device PUBLIC wavetile_aclnn wavetile_test_tensor wavetile::wavetile)
add_executable(aclnn_tests
  aclnn/elementwise_test.cpp
  aclnn/main.cpp
  aclnn/matmul_test.cpp
  aclnn/precision.cpp
  aclnn/transducer_test.cpp)
add_executable(aclnn_example "${PROJECT_SOURCE_DIR}/examples/aclnn/asin_grad.cpp")
target_link_libraries(aclnn_tests PRIVATE aclnn_test_device)
target_link_libraries(aclnn_example PRIVATE wavetile_aclnn)

add_executable(ascend_tests
  package/call_test.cpp
  package/contiguous_outputs_test.cpp
  package/inference_test.cpp
  package/kernel_count_test.cpp
  package/matmul_kernel_test.cpp
  package/tiling_test.cpp
  simulator/auto_sync_test.cpp
  simulator/cores_test.cpp
  simulator/signals_test.cpp
  simulator/cube_faults_test.cpp
  simulator/cube_instructions_test.cpp
  simulator/cube_test.cpp
  simulator/fidelity_test.cpp
  simulator/hidden_state_test.cpp
  simulator/host_test.cpp
  simulator/leniency_test.cpp
  simulator/matmul_on_cube_test.cpp
  simulator/memory_test.cpp
  simulator/mixed_kernel_test.cpp
  simulator/omission_test.cpp
  simulator/parameter_test.cpp
  simulator/pipes_test.cpp
  simulator/product_test.cpp
  simulator/rig.cpp
  simulator/routine_test.cpp
  simulator/shuffle_test.cpp
  simulator/table_test.cpp
  simulator/timeline_test.cpp
  simulator/unsupported_test.cpp)
target_include_directories(ascend_tests PRIVATE . "${PROJECT_SOURCE_DIR}/ascend")
target_link_libraries(ascend_tests PRIVATE aclnn_test_device GTest::gtest_main)
wavetile_compile_quickly(aclnn_test_device aclnn_tests ascend_tests)

# CANN's build compiles op_host as C++11. The simulator's headers need C++20, so here each of the
# vendor's header names leads to bare declarations.
set(cxx11 "${CMAKE_CURRENT_BINARY_DIR}/cxx11")
foreach(header register/op_def_registry.h tiling/platform/platform_ascendc.h tiling/tiling_api.h
    kernel_tiling/kernel_tiling.h)
  file(CONFIGURE OUTPUT "${cxx11}/${header}" CONTENT "#include \"host.h\"\n")
endforeach()
file(CONFIGURE OUTPUT "${cxx11}/ascendc/host_api/tiling/template_argument.h"
  CONTENT "#include \"tiling_keys.h\"\n")
file(GLOB host_sources CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/ascend/op_host/*.cpp")
add_test(NAME op_host_is_cxx11
  COMMAND "${CMAKE_CXX_COMPILER}" -std=c++11 -pedantic-errors -fsyntax-only "-I${cxx11}"
          "-I${CMAKE_CURRENT_SOURCE_DIR}/cxx11" ${host_sources})

# The sanitizers would take its second copy of the simulator for a mistake.
if(NOT WAVETILE_SANITIZE)
  add_subdirectory(cann)
endif()

# Linked to the simulator alone, as another project's kernels would be.
add_executable(sample_tests
  samples/cube_sample.cpp
  samples/mixed_sample.cpp
  samples/samples_test.cpp
  samples/scale.cpp
  samples/vector_samples.cpp)
set_source_files_properties(samples/scale.cpp PROPERTIES COMPILE_DEFINITIONS DTYPE_X=half
  COMPILE_OPTIONS "-include;${CMAKE_CURRENT_SOURCE_DIR}/samples/scale_tiling.h")
target_link_libraries(sample_tests PRIVATE wavetile::sim GTest::gtest_main)
add_test(NAME samples COMMAND sample_tests --gtest_brief=1)

if(NOT WAVETILE_SANITIZE AND NOT CMAKE_CROSSCOMPILING)
  set(tutorial "${CMAKE_CURRENT_BINARY_DIR}/tutorial")
  add_test(NAME tutorial
    COMMAND "${CMAKE_CTEST_COMMAND}" --build-and-test "${PROJECT_SOURCE_DIR}/examples/simulator"
            "${tutorial}" --build-generator "${CMAKE_GENERATOR}"
            --build-makeprogram "${CMAKE_MAKE_PROGRAM}"
            --build-options "-DCMAKE_PREFIX_PATH=${PROJECT_BINARY_DIR}/tests/cpp/prefix"
                            "-DCMAKE_CXX_COMPILER=${CMAKE_CXX_COMPILER}"
            --test-command "${CMAKE_COMMAND}" "-DPROGRAMS=${tutorial}"
                           "-DPAGE=${PROJECT_SOURCE_DIR}/docs/tutorial.md"
                           -P "${CMAKE_CURRENT_SOURCE_DIR}/tutorial.cmake")
  set_tests_properties(tutorial PROPERTIES FIXTURES_REQUIRED installed)
endif()

add_test(NAME simulator_and_package COMMAND ascend_tests --gtest_brief=1)
# One test asks for more device memory than there is.
set_tests_properties(simulator_and_package PROPERTIES
  ENVIRONMENT ASAN_OPTIONS=allocator_may_return_null=1)
add_test(NAME aclnn_example COMMAND aclnn_example)
set_tests_properties(aclnn_example PROPERTIES PASS_REGULAR_EXPRESSION "z = 1 2.5 5")

foreach(soc Ascend910B1 Ascend910_9362) # An A2 with 48 vector cores, and an A3 with 40.
  add_test(NAME aclnn_${soc} COMMAND aclnn_tests --gtest_brief=1)
  set_tests_properties(aclnn_${soc} PROPERTIES ENVIRONMENT WAVETILE_SIM_SOC=${soc})
endforeach()
# The vendor's standards are in the Python package, so these run in the tree that builds it.
if(SKBUILD)
  foreach(ulps -2 2)
    add_test(NAME aclnn_off_by_${ulps}_ulp
      COMMAND Python::Interpreter "${CMAKE_CURRENT_SOURCE_DIR}/aclnn/judge_by_vendor.py"
              $<TARGET_FILE:aclnn_tests>)
    set_tests_properties(aclnn_off_by_${ulps}_ulp PROPERTIES
      ENVIRONMENT WAVETILE_SIM_INEXACT_ULPS=${ulps})
  endforeach()
endif()

get_property(tests DIRECTORY PROPERTY TESTS)
set_tests_properties(${tests} PROPERTIES LABELS ascend)
