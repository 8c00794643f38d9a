set(definitions asin_grad.cpp inplace_sigmoid.cpp matmul_activation.cpp matmul_bias.cpp
  optimized_transducer.cpp)
list(TRANSFORM definitions PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/)

# Writes the aclnn entry points and the graph prototypes, while configuring.
npu_op_code_gen(SRC ${definitions} PACKAGE ${package_name} OUT_DIR ${ASCEND_AUTOGEN_PATH})
file(GLOB entry_points ${ASCEND_AUTOGEN_PATH}/aclnn_*.cpp)
set(prototypes ${ASCEND_AUTOGEN_PATH}/op_proto.cc)
set_source_files_properties(${entry_points} ${prototypes} PROPERTIES GENERATED TRUE)

# contiguous_outputs.cpp stands in front of these.
foreach(name AsinGrad MatmulActivation MatmulBias OptimizedTransducer OptimizedTransducerV2)
  set_property(SOURCE ${entry_points} APPEND PROPERTY
    COMPILE_DEFINITIONS aclnn${name}GetWorkspaceSize=aclnn${name}Unchecked)
endforeach()

npu_op_library(cust_optiling TILING ${definitions})
npu_op_library(cust_opapi ACLNN ${entry_points} ../op_api/contiguous_outputs.cpp)
target_include_directories(cust_opapi PRIVATE ${ASCEND_AUTOGEN_PATH})
npu_op_library(cust_op_proto GRAPH ${definitions} ${prototypes})
npu_op_package_add(${package_name} LIBRARY cust_optiling cust_opapi cust_op_proto)
