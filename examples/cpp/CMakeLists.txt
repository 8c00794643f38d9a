cmake_minimum_required(VERSION 3.25)
project(wavetile_examples LANGUAGES CXX)

if(NOT TARGET wavetile::wavetile)
  find_package(wavetile 0.1 REQUIRED)
endif()

add_executable(quick_start quick_start.cpp)
target_link_libraries(quick_start PRIVATE wavetile::wavetile)
