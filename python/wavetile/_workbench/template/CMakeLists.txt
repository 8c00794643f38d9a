# For CANN's build, which makes an installer: cmake -B build && cmake --build build --target binary package
cmake_minimum_required(VERSION 3.16)
project(my_operator)
# Before find_package, which has a default of its own.
set(ASCEND_COMPUTE_UNIT ascend910b ascend910_93 CACHE STRING "The families of chips to compile for")
find_package(ASC REQUIRED)

set(package_name customize)
npu_op_package(${package_name} TYPE RUN CONFIG INSTALL_PATH ${CMAKE_BINARY_DIR})

add_subdirectory(op_host)
add_subdirectory(op_kernel)
