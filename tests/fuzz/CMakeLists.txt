# Every preset compiles the fuzzer, so that it is linted and cannot rot. Only Clang can link it.
add_library(fuzz_objects OBJECT case.cpp check_reference.cpp compare.cpp run.cpp run_aclnn.cpp)
target_compile_options(fuzz_objects PRIVATE ${WAVETILE_WARNINGS} -Wno-sign-conversion)
target_include_directories(fuzz_objects PRIVATE
  "${PROJECT_SOURCE_DIR}/sim/include" "${PROJECT_SOURCE_DIR}/src/ascend/host")
target_link_libraries(fuzz_objects PRIVATE wavetile_host_cuda wavetile_reference)

if(WAVETILE_FUZZ)
  add_executable(fuzz)
  target_link_libraries(fuzz PRIVATE fuzz_objects wavetile_on_host_cuda wavetile_reference)
  target_link_options(fuzz PRIVATE -fsanitize=fuzzer)
  # Comparisons would seed it with strings from the environment.
  add_test(NAME fuzz COMMAND fuzz -seed=1 -use_cmp=0 -runs=2500 -max_len=192 -len_control=0)
endif()
