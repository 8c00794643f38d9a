# The objects also go into the wavetile library, which then needs no other.
add_library(wavetile_sim_objects OBJECT
  src/checks/findings.cpp
  src/cube/arithmetic.cpp
  src/cube/callbacks.cpp
  src/cube/copies.cpp
  src/cube/cube.cpp
  src/cube/cube_recorder.cpp
  src/cube/fixpipe.cpp
  src/cube/layout.cpp
  src/cube/load_data.cpp
  src/cube/matmul_tiler.cpp
  src/cube/messages.cpp
  src/cube/mmad.cpp
  src/cube/panels.cpp
  src/cube/unit_flags.cpp
  src/instructions/arithmetic.cpp
  src/instructions/array.cpp
  src/instructions/built_ins.cpp
  src/instructions/bulk_instruction.cpp
  src/instructions/copy.cpp
  src/instructions/cross_core.cpp
  src/instructions/data_cache.cpp
  src/instructions/dump.cpp
  src/instructions/kernel_type.cpp
  src/instructions/mask.cpp
  src/instructions/move.cpp
  src/instructions/pointers.cpp
  src/instructions/queue.cpp
  src/instructions/reduce.cpp
  src/instructions/repeats.cpp
  src/instructions/routine.cpp
  src/instructions/scalar_unit.cpp
  src/instructions/select.cpp
  src/instructions/sort.cpp
  src/instructions/sync.cpp
  src/instructions/transpose.cpp
  src/machine/core.cpp
  src/machine/formulas.cpp
  src/machine/memory.cpp
  src/machine/numbers.cpp
  src/machine/settings.cpp
  src/runtime/acl.cpp
  src/runtime/acl_tensor.cpp
  src/runtime/direct_launch.cpp
  src/runtime/executor.cpp
  src/runtime/host_helpers.cpp
  src/runtime/host_memory.cpp
  src/runtime/launch.cpp
  src/runtime/registry.cpp
  src/runtime/round_robin.cpp
  src/runtime/streams.cpp
  src/timing/chart.cpp
  src/timing/memory_system.cpp
  src/timing/perfetto.cpp
  src/timing/recorder.cpp
  src/timing/scheduler.cpp
  src/timing/serialisation.cpp
  src/timing/timeline.cpp
  src/timing/trace.cpp)
add_subdirectory(src/server)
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
