# The objects also go into the wavetile library, which then needs no other.
add_library(wavetile_sim_objects OBJECT
  src/access.cpp
  src/acl.cpp
  src/acl_tensor.cpp
  src/checks.cpp
  src/command/host_server.cpp
  src/command/kernel_server.cpp
  src/command/reports.cpp
  src/copies.cpp
  src/cross_core.cpp
  src/cube.cpp
  src/cube_layout.cpp
  src/cube_math.cpp
  src/direct_launch.cpp
  src/dump.cpp
  src/executor.cpp
  src/formulas.cpp
  src/host_helpers.cpp
  src/launch.cpp
  src/matmul_tiler.cpp
  src/memory.cpp
  src/model/chart.cpp
  src/model/cube_recorder.cpp
  src/model/memory_system.cpp
  src/model/perfetto.cpp
  src/model/record.cpp
  src/model/recorder.cpp
  src/model/scheduler.cpp
  src/model/timeline.cpp
  src/model/trace.cpp
  src/numbers.cpp
  src/queues.cpp
  src/registry.cpp
  src/repeats.cpp
  src/routine.cpp
  src/scalar_unit.cpp
  src/settings.cpp
  src/vector_arithmetic.cpp
  src/vector_matrices.cpp
  src/vector_moves.cpp
  src/vector_reduce.cpp
  src/vector_select.cpp
  src/vector_shuffles.cpp)
target_include_directories(wavetile_sim_objects PRIVATE include src)
target_compile_options(wavetile_sim_objects PRIVATE ${WAVETILE_WARNINGS} ${WAVETILE_STRICT_ARITHMETIC})
target_precompile_headers(wavetile_sim_objects PRIVATE ${WAVETILE_COMMON_HEADERS})

# For other projects' kernels. The vendor's header names get a folder of their own, so that they
# cannot hide a real CANN's.
find_package(Threads REQUIRED)
add_library(wavetile_sim $<TARGET_OBJECTS:wavetile_sim_objects>)
add_library(wavetile::sim ALIAS wavetile_sim)
set_target_properties(wavetile_sim PROPERTIES EXPORT_NAME sim)
target_include_directories(wavetile_sim INTERFACE
  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>
  $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}/wavetile-sim>)
target_compile_features(wavetile_sim INTERFACE cxx_std_20)
# The vendor's samples choose ICPU_RUN_KF by this.
target_compile_definitions(wavetile_sim INTERFACE ASCENDC_CPU_DEBUG=1)
target_link_libraries(wavetile_sim PRIVATE Threads::Threads)
