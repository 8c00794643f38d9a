# The fuzzer uses it too, so it does not link GoogleTest.
add_library(wavetile_reference STATIC reference.cpp)
target_compile_options(wavetile_reference PRIVATE ${WAVETILE_WARNINGS} -Wno-sign-conversion)
target_include_directories(wavetile_reference PUBLIC . "${PROJECT_SOURCE_DIR}/include")

add_library(wavetile_test_tensor STATIC tensor.cpp)
target_compile_options(wavetile_test_tensor PUBLIC ${WAVETILE_WARNINGS} -Wno-sign-conversion)
target_include_directories(wavetile_test_tensor PUBLIC
  . "${PROJECT_SOURCE_DIR}/src" "${PROJECT_SOURCE_DIR}/include")
target_link_libraries(wavetile_test_tensor PUBLIC wavetile_reference GTest::gtest)

# tests/cuda runs these too.
add_library(wavetile_contracts OBJECT
  contract.cpp
  elementwise_test.cpp
  joint_rnnt_loss_test.cpp
  matmul_test.cpp
  rnnt_loss_test.cpp
  variants_test.cpp)
target_link_libraries(wavetile_contracts PUBLIC wavetile_test_tensor)

add_executable(wavetile_tests
  forward_backward_test.cpp
  micro_kernel_test.cpp
  overlap_test.cpp
  plan_test.cpp
  refusal_test.cpp
  released_test.cpp
  runtime_test.cpp)
target_link_libraries(wavetile_tests PRIVATE
  wavetile_contracts wavetile_test_tensor wavetile::wavetile GTest::gtest_main)
wavetile_compile_quickly(wavetile_test_tensor wavetile_contracts wavetile_tests)

get_property(instruction_sets GLOBAL PROPERTY WAVETILE_INSTRUCTION_SETS)
list(GET instruction_sets 0 baseline)
add_library(wavetile_plain_bfloat16 OBJECT plain_bfloat16.cpp)
wavetile_compile_as_kernels(wavetile_plain_bfloat16 ${baseline})
target_link_libraries(wavetile_tests PRIVATE wavetile_plain_bfloat16)

set(caps ${instruction_sets})
if(avx512 IN_LIST caps)
  list(APPEND caps avx512_bf16 amx_bf16)
endif()
foreach(isa IN LISTS caps)
  add_test(NAME contracts_${isa} COMMAND wavetile_tests --gtest_brief=1 --gtest_filter=-*/ascendsim)
  # glibc then fills new memory with NaN, so a kernel that reads what it never wrote fails each time.
  set_tests_properties(contracts_${isa} PROPERTIES
    ENVIRONMENT "WAVETILE_MAX_ISA=${isa};MALLOC_PERTURB_=256"
    SKIP_REGULAR_EXPRESSION "this processor lacks the instruction set")
endforeach()

foreach(soc Ascend910B1 Ascend910B3) # 48 and 40 vector cores.
  add_test(NAME contracts_${soc} COMMAND wavetile_tests --gtest_brief=1 --gtest_filter=*/ascendsim)
  set_tests_properties(contracts_${soc} PROPERTIES ENVIRONMENT WAVETILE_SIM_SOC=${soc} LABELS ascend)
endforeach()

list(POP_FRONT instruction_sets) # Every processor runs the first.
foreach(isa IN LISTS instruction_sets)
  add_test(NAME private_symbols_${isa}
    COMMAND "${CMAKE_COMMAND}" -DNM=${CMAKE_NM} -DISA=${isa}
            -DOBJECT=$<TARGET_OBJECTS:wavetile_kernels_${isa}>
            -P "${CMAKE_CURRENT_SOURCE_DIR}/private_symbols.cmake")
endforeach()

if(NOT WAVETILE_SANITIZE AND NOT CMAKE_CROSSCOMPILING)
  set(prefix "${CMAKE_CURRENT_BINARY_DIR}/prefix")
  add_test(NAME install
    COMMAND "${CMAKE_COMMAND}" --install "${PROJECT_BINARY_DIR}" --prefix "${prefix}")
  add_test(NAME find_package
    COMMAND "${CMAKE_CTEST_COMMAND}" --build-and-test "${PROJECT_SOURCE_DIR}/examples/cpp"
            "${CMAKE_CURRENT_BINARY_DIR}/consumer" --build-generator "${CMAKE_GENERATOR}"
            --build-makeprogram "${CMAKE_MAKE_PROGRAM}"
            --build-options "-DCMAKE_PREFIX_PATH=${prefix}"
                            "-DCMAKE_CXX_COMPILER=${CMAKE_CXX_COMPILER}"
            --test-command quick_start)
  set_tests_properties(install PROPERTIES FIXTURES_SETUP installed)
  set_tests_properties(find_package PROPERTIES
    FIXTURES_REQUIRED installed
    PASS_REGULAR_EXPRESSION "sigmoid 0.5\nasin_grad 1.25\nmatmul 45.003\nrnnt_loss 2.60269")
endif()
