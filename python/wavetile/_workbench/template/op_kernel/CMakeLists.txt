npu_op_kernel_sources(kernels OP_TYPE MyOperator KERNEL_DIR . KERNEL_FILE my_operator.cpp)
npu_op_kernel_library(kernels SRC_BASE ${CMAKE_CURRENT_SOURCE_DIR} TILING_LIBRARY cust_optiling)
npu_op_package_add(${package_name} LIBRARY kernels)
