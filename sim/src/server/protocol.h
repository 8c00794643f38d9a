// The messages between the Python driver, in python/wavetile/_sim, and a program that it has built.
//
// A request is one JSON object on standard input. Standard output belongs to the author's code, so
// the answer is the file answer.json, or else fault.json, in the folder that WAVETILE_SIM_REPORTS
// names. Bulk data, such as a tensor's elements, is in raw files there, which the messages name.
//
// JSON has no NaN, no infinity and no text other than Unicode. So a float attribute travels as its
// 32 bits, and a string attribute, a source's path or a fault's message as a list of bytes.
#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "register/op_def_registry.h"
#include "register/tilingdata_base.h"
#include "wavetile/sim/simulator.h"

namespace wavetile::sim {

struct TensorDescription {
  ge::DataType type;
  ge::Format format;
  std::vector<std::int64_t> shape;
  std::string file;  ///< Has its elements. The name is empty if the host code may not read them.
};

/// For each parameter of the definition, its tensors: none if it is absent, and any number if it is
/// dynamic.
using ParameterTensors = std::vector<std::vector<TensorDescription>>;

struct HostRequest {
  /// "describe", which needs no other field; "infer_types"; "infer_shapes"; or "tiling".
  std::string question;
  std::string operator_name{};
  ParameterTensors inputs{};
  ParameterTensors outputs{};
  /// In the definition's order, with its defaults for those that the driver left out.
  std::vector<gert::Attribute> attributes{};
};

/// An operator as it is defined for the simulated chip.
struct OperatorDescription {
  ops::OpDef definition;
  bool is_for_chip;
  std::string kernel_file;
  std::string kernel_function;
};

struct HostDescription {
  std::vector<OperatorDescription> operators;
  std::vector<TilingField> tiling_fields;
  std::map<std::string, std::string> tiling_classes;
};

struct InferredTypes {
  std::vector<ge::DataType> types;  ///< One for each output tensor.
};

struct InferredShapes {
  std::vector<std::vector<std::int64_t>> shapes;  ///< One for each output tensor.
};

struct TilingResult {
  std::uint64_t key;
  std::uint32_t blocks;
  std::uint64_t workspace_bytes;
  bool starts_blocks_together;
  std::string file;  ///< Has the tiling data.
};

/// One allocation of device memory.
struct BufferDescription {
  std::string name;
  /// Has its contents before the launch. A result goes to that name with ".result" added, so that a
  /// debugger can run the launch again.
  std::string file;
  std::uint64_t bytes;
  std::uint64_t element_bytes;
  bool has_contents;
  bool is_result;
  /// Whether its contents are an output's first values, which count only if the kernel uses them.
  bool has_first_values;
  /// If the kernel gives its shape, the row of `KernelRequest::shapes` that holds that. Otherwise
  /// -1.
  std::int64_t shape_row;
  /// For a list of tensors: the indices of the earlier buffers whose addresses it ends with.
  std::vector<std::size_t> members;
};

struct KernelRequest {
  std::string operator_name;
  std::uint64_t tiling_key;
  std::uint32_t blocks;
  std::uint64_t workspace_bytes;
  bool starts_blocks_together;
  std::vector<BufferDescription> buffers;
  std::int64_t shapes;  ///< The index of the buffer for the shapes that the kernel gives, or -1.
  /// The index of each argument's buffer, or -1 for a null pointer. The last is the tiling data.
  /// The workspace is not listed.
  std::vector<std::int64_t> arguments;
};

/// Tells the driver that the kernel returned, and did not call `exit`.
struct KernelFinished {};

HostRequest read_host_request();
KernelRequest read_kernel_request();

void write_answer(const HostDescription& answer);
void write_answer(const InferredTypes& answer);
void write_answer(const InferredShapes& answer);
void write_answer(const TilingResult& answer);
void write_answer(KernelFinished answer);
void write_fault(const Fault& fault);
/// Replaces stop.json, which has the finding that the debugger has stopped at.
void write_stop(const Finding& finding);
/// Replaces warnings.json, which has all of them so far.
void write_warnings(const std::vector<Finding>& warnings);

/// These name a file in the folder that is shared with the driver.
std::filesystem::path shared_path(std::string_view name);
std::string read_shared_file(std::string_view name);
void write_shared_file(std::string_view name, std::string_view contents);

}  // namespace wavetile::sim
