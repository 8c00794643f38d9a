file(GLOB host_sources *.cpp)

# Writes the aclnn entry points and the graph prototype, while configuring.
npu_op_code_gen(SRC ${host_sources} PACKAGE ${package_name} OUT_DIR ${ASCEND_AUTOGEN_PATH})
file(GLOB entry_points ${ASCEND_AUTOGEN_PATH}/aclnn_*.cpp)
set(prototype ${ASCEND_AUTOGEN_PATH}/op_proto.cc)
set_source_files_properties(${entry_points} ${prototype} PROPERTIES GENERATED TRUE)

npu_op_library(cust_optiling TILING ${host_sources})
npu_op_library(cust_opapi ACLNN ${entry_points})
npu_op_library(cust_op_proto GRAPH ${host_sources} ${prototype})
npu_op_package_add(${package_name} LIBRARY cust_optiling cust_opapi cust_op_proto)
