add_library(wavetile_sim OBJECT
  src/access.cpp
  src/acl.cpp
  src/acl_tensor.cpp
  src/copies.cpp
  src/cube.cpp
  src/executor.cpp
  src/launch.cpp
  src/matmul_tiler.cpp
  src/memory.cpp
  src/numbers.cpp
  src/queues.cpp
  src/registry.cpp
  src/repeats.cpp
  src/scalar_unit.cpp
  src/settings.cpp
  src/vector_arithmetic.cpp
  src/vector_moves.cpp
  src/vector_reduce.cpp
  src/vector_select.cpp)
target_include_directories(wavetile_sim PUBLIC include)
target_compile_options(wavetile_sim PRIVATE ${WAVETILE_WARNINGS} ${WAVETILE_STRICT_ARITHMETIC})
