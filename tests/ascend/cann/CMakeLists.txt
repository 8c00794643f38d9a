# A folder that is laid out as CANN is, with our operator package installed in it.
set(cann "${CMAKE_CURRENT_BINARY_DIR}")
set(package "${cann}/opp/vendors/wavetile_backend/op_api/lib")
add_library(stand_in_cann MODULE exports.cpp)
target_compile_options(stand_in_cann PRIVATE ${WAVETILE_WARNINGS})
target_include_directories(stand_in_cann PRIVATE "${PROJECT_SOURCE_DIR}/src")
target_link_libraries(stand_in_cann PRIVATE wavetile_aclnn)
target_link_options(stand_in_cann PRIVATE LINKER:--exclude-libs,ALL)
file(MAKE_DIRECTORY "${cann}/lib64" "${package}")
file(WRITE "${package}/../../built_for" "${PROJECT_VERSION} ascend910b ascend910_93\n")
foreach(name "${cann}/lib64/libascendcl.so" "${cann}/lib64/libnnopbase.so"
    "${cann}/lib64/libopapi.so" "${package}/libcust_opapi.so")
  file(CREATE_LINK "${cann}/libstand_in_cann.so" "${name}" SYMBOLIC)
endforeach()

add_executable(ascend_backend_tests backend_test.cpp)
target_link_libraries(ascend_backend_tests PRIVATE
  wavetile_test_tensor wavetile::wavetile GTest::gtest_main ${CMAKE_DL_LIBS})
add_dependencies(ascend_backend_tests stand_in_cann)
wavetile_compile_quickly(ascend_backend_tests)
add_test(NAME ascend_backend COMMAND ascend_backend_tests --gtest_brief=1)
set_tests_properties(ascend_backend PROPERTIES LABELS ascend
  ENVIRONMENT "ASCEND_OPP_PATH=${cann}/opp;LD_LIBRARY_PATH=${cann}/lib64")
