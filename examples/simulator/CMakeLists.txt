cmake_minimum_required(VERSION 3.25)
project(wavetile_simulator_tutorial LANGUAGES CXX)

if(NOT TARGET wavetile::sim)
  find_package(wavetile 0.1 REQUIRED)
endif()

foreach(step 1_racy 2_ordered 3_pipelined)
  add_executable(tutorial_${step} main.cpp ${step}.cpp)
  target_link_libraries(tutorial_${step} PRIVATE wavetile::sim)
endforeach()
