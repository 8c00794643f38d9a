add_executable(ascend_model
  built_in.cpp
  elementwise.cpp
  harness.cpp
  main.cpp
  matmul.cpp
  published.cpp
  small_inputs.cpp
  transducer.cpp)
target_compile_options(ascend_model PRIVATE ${WAVETILE_WARNINGS} -Wno-sign-conversion)
target_include_directories(ascend_model PRIVATE
  "${PROJECT_SOURCE_DIR}/ascend" "${PROJECT_SOURCE_DIR}/src" "${PROJECT_SOURCE_DIR}/tests/ascend")
target_link_libraries(ascend_model PRIVATE wavetile_aclnn)
target_precompile_headers(ascend_model PRIVATE ${WAVETILE_COMMON_HEADERS})
