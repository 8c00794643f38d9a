include(FetchContent)
set(INSTALL_GTEST OFF)
set(BUILD_GMOCK OFF)
FetchContent_Declare(googletest
  GIT_REPOSITORY https://github.com/google/googletest.git
  GIT_TAG v1.15.2
  SYSTEM
  FIND_PACKAGE_ARGS NAMES GTest)
FetchContent_MakeAvailable(googletest)

# For targets of many small tests, which take far longer to compile than to run.
function(wavetile_compile_quickly)
  foreach(target IN LISTS ARGN)
    target_compile_options(${target} PRIVATE -O1)
    # A precompiled header serves only sources that are built with its options.
    set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE OFF)
    target_link_libraries(${target} PRIVATE OpenMP::OpenMP_CXX)
    if(target STREQUAL wavetile_test_tensor)
      target_precompile_headers(${target} PRIVATE <gtest/gtest.h> ${WAVETILE_COMMON_HEADERS})
    else()
      target_precompile_headers(${target} REUSE_FROM wavetile_test_tensor)
    endif()
  endforeach()
endfunction()

add_subdirectory(cpp)
add_subdirectory(ascend)
add_subdirectory(cuda)
add_subdirectory(fuzz)
