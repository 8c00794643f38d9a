add_subdirectory(host)

add_executable(cuda_host_tests
  device_test.cpp joiner_test.cpp launcher_test.cpp plan_test.cpp transducer_test.cpp)
target_link_libraries(cuda_host_tests PRIVATE
  wavetile_contracts wavetile_on_host_cuda GTest::gtest_main)
wavetile_compile_quickly(cuda_host_tests)

add_test(NAME contracts_cuda_on_host COMMAND cuda_host_tests --gtest_brief=1 --gtest_filter=*/cuda)
add_test(NAME cuda_on_host COMMAND cuda_host_tests --gtest_brief=1 --gtest_filter=-Contract.*)
set_tests_properties(contracts_cuda_on_host cuda_on_host PROPERTIES LABELS cuda)
