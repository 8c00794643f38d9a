add_subdirectory(host)

add_executable(cuda_host_tests
  device_test.cpp joiner_test.cpp launcher_test.cpp plan_test.cpp transducer_test.cpp)
target_link_libraries(cuda_host_tests PRIVATE
  wavetile_contracts wavetile_on_host_cuda GTest::gtest_main)
wavetile_compile_quickly(cuda_host_tests)

add_test(NAME contracts_cuda_on_host COMMAND cuda_host_tests --gtest_brief=1 --gtest_filter=*/cuda)
add_test(NAME cuda_on_host COMMAND cuda_host_tests --gtest_brief=1 --gtest_filter=-Contract.*)
set_tests_properties(contracts_cuda_on_host cuda_on_host PROPERTIES LABELS cuda)

if(WAVETILE_CUDA)
  add_executable(cublas_test cublas_test.cpp)
  target_include_directories(cublas_test PRIVATE "${PROJECT_SOURCE_DIR}/src")
  target_link_libraries(cublas_test PRIVATE wavetile wavetile_cuda_runtime GTest::gtest_main)
  add_test(NAME cublas COMMAND cublas_test --gtest_brief=1)
endif()
