set(definitions asin_grad.cpp inplace_sigmoid.cpp matmul_activation.cpp matmul_bias.cpp
  optimized_transducer.cpp)
list(TRANSFORM definitions PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/)

# Writes the aclnn entry points and the graph prototypes, while configuring.
npu_op_code_gen(SRC ${definitions} PACKAGE ${package_name} OUT_DIR ${ASCEND_AUTOGEN_PATH})
file(GLOB entry_points ${ASCEND_AUTOGEN_PATH}/aclnn_*.cpp)
set(prototypes ${ASCEND_AUTOGEN_PATH}/op_proto.cc)
set_source_files_properties(${entry_points} ${prototypes} PROPERTIES GENERATED TRUE)

npu_op_library(cust_optiling TILING ${definitions})
npu_op_library(cust_opapi ACLNN ${entry_points})
npu_op_library(cust_op_proto GRAPH ${definitions} ${prototypes})
npu_op_package_add(${package_name} LIBRARY cust_optiling cust_opapi cust_op_proto)
