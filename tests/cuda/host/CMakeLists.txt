# wavetile_on_host_cuda is the library with its cuda back end compiled as C++, for the stand-in here.
set_source_files_properties(${WAVETILE_CUDA_SOURCES} PROPERTIES LANGUAGE CXX)
add_library(wavetile_host_cuda OBJECT
  ${WAVETILE_CUDA_SOURCES}
  "${PROJECT_SOURCE_DIR}/src/ops/backends.cpp"
  cublas.cpp
  launcher.cpp
  runtime.cpp)
target_compile_definitions(wavetile_host_cuda PRIVATE WAVETILE_CUDA)
target_compile_options(wavetile_host_cuda PRIVATE
  ${WAVETILE_WARNINGS} ${WAVETILE_STRICT_ARITHMETIC} -fno-strict-aliasing
  PUBLIC -Wno-unknown-pragmas)
target_include_directories(wavetile_host_cuda PUBLIC
  . "${PROJECT_SOURCE_DIR}/src" "${PROJECT_SOURCE_DIR}/include")
# The sanitizers would take its changes of stack for errors. Kernels are still checked.
set_source_files_properties(launcher.cpp PROPERTIES COMPILE_OPTIONS -fno-sanitize=all)

add_library(wavetile_on_host_cuda INTERFACE)
target_sources(wavetile_on_host_cuda INTERFACE $<TARGET_OBJECTS:wavetile_host_cuda> ${WAVETILE_OBJECTS})
target_link_libraries(wavetile_on_host_cuda INTERFACE wavetile_host_cuda OpenMP::OpenMP_CXX ${CMAKE_DL_LIBS})
