#include "ascend/acl.h"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <sstream>

#include "ascend/backend.h"
#include "core/message.h"
#include "core/shared_library.h"
#include "wavetile/error.h"
#include "wavetile/runtime.h"

namespace wavetile::ascend {
namespace {

// The names that `wavetile ascend install` gives.
constexpr std::string_view package_name = "wavetile_backend";
constexpr std::string_view operator_prefix = "aclnnWavetile";
constexpr std::string_view library_name = "op_api/lib/libcust_opapi.so";
constexpr std::string_view record_name = "built_for";
constexpr std::string_view reinstall = "run `wavetile ascend install` again";

/// The chip's family, as CANN's build names it. python/wavetile/_cli/ascend/chips.py must agree.
std::string_view family_of(const char* chip) {
  if (chip == nullptr) throw ArgumentError("backend ascend finds no NPU");
  const std::string_view name = chip;
  // With no digit after it, that is a first-generation chip.
  if (name.starts_with("Ascend910B") && name != "Ascend910B") return "ascend910b";
  if (name.starts_with("Ascend910_93")) return "ascend910_93";
  throw ArgumentError(
      message("backend ascend has kernels for Atlas A2 and A3, and none for this ", name));
}

/// CANN's runtime finds a package's kernels in the same two places.
std::filesystem::path find_package() {
  const auto variable = [](const char* name) {
    const char* value = std::getenv(name);
    return value != nullptr ? value : "";
  };
  std::istringstream folders(message(variable("ASCEND_CUSTOM_OPP_PATH"), ':',
                                     variable("ASCEND_OPP_PATH"), "/vendors/", package_name));
  std::string reason =
      "finds no operator package; run `wavetile ascend install`, and source the script that it "
      "names, if any";
  for (std::string folder; std::getline(folders, folder, ':');) {
    auto package = std::filesystem::path(folder + '/').lexically_normal().parent_path();
    if (package.filename() != package_name) continue;
    if (access((package / library_name).c_str(), R_OK) == 0) return package;
    if (errno == EACCES) {
      reason = message("has no permission to read ", package.string(),
                       "; ask its owner, or run `wavetile ascend install --path FOLDER`");
    }
  }
  throw ArgumentError(message("backend ascend ", reason));
}

/// The record has wavetile's version, and then the families that the kernels were compiled for.
/// Another release's operators may take other arguments under the same names.
void check_record(const std::filesystem::path& package, std::string_view family,
                  std::string_view chip) {
  const auto refuse = [&](std::string_view problem) {
    throw ArgumentError(message("backend ascend cannot use the package in ", package.string(),
                                ", which was not built for ", problem, "; ", reinstall));
  };
  std::ifstream record(package / record_name);
  std::string release;
  record >> release;
  if (release != version()) refuse(message("this release of wavetile, ", version()));
  const std::istream_iterator<std::string> end;
  if (std::find(std::istream_iterator<std::string>(record), end, family) == end)
    refuse(message("this chip, an ", chip));
}

SharedLibrary open_library(const std::string& file, std::string_view remedy) {
  return {file, "backend ascend cannot be loaded", std::string(remedy)};
}

template <auto Prepare>
void find_operator(const SharedLibrary& package, Operator<Prepare>& entry, std::string_view name) {
  package.find(entry.prepare, message(operator_prefix, name, "GetWorkspaceSize"));
  package.find(entry.launch, message(operator_prefix, name));
}

Acl load() {
  constexpr std::string_view get_cann =
      "source the set_env.sh of CANN 8.5 or later, and run `wavetile ascend install` if you have "
      "not";
  Acl acl{};
  const SharedLibrary runtime = open_library("libascendcl.so", get_cann);
  decltype(&aclrtGetSocName) name_of_chip = nullptr;
  runtime.find(name_of_chip, "aclrtGetSocName");
  const char* chip = name_of_chip();
  // The chip comes first, since no installation would help one that has no kernels.
  const std::string_view family = family_of(chip);
  const std::filesystem::path folder = find_package();
  check_record(folder, family, chip);

  runtime.find(acl.get_device, "aclrtGetDevice");
  runtime.find(acl.set_device, "aclrtSetDevice");
  runtime.find(acl.describe_pointer, "aclrtPointerGetAttributes");
  runtime.find(acl.allocate, "aclrtMalloc");
  runtime.find(acl.free, "aclrtFree");
  runtime.find(acl.copy, "aclrtMemcpy");
  runtime.find(acl.wait, "aclrtSynchronizeStream");
  runtime.find(acl.describe_capture, "aclmdlRICaptureGetInfo");
  runtime.find(acl.recent_error, "aclGetRecentErrMsg");

  const SharedLibrary base = open_library("libnnopbase.so", get_cann);
  base.find(acl.create_tensor, "aclCreateTensor");
  base.find(acl.destroy_tensor, "aclDestroyTensor");
  base.find(acl.make_executor_repeatable, "aclSetAclOpExecutorRepeatable");
  base.find(acl.destroy_executor, "aclDestroyAclOpExecutor");

  const SharedLibrary package = open_library(folder / library_name, reinstall);
  find_operator(package, acl.asin_grad, "AsinGrad");
  find_operator(package, acl.sigmoid, "InplaceSigmoid");
  find_operator(package, acl.sigmoid_nearest, "InplaceSigmoidNearest");
  find_operator(package, acl.matmul, "MatmulActivation");
  find_operator(package, acl.matmul_on_cubes, "MatmulBias");
  find_operator(package, acl.transducer, "OptimizedTransducerV2");
  return acl;
}

}  // namespace

const Acl& simulator() {
  static constexpr Acl table{
      aclrtGetDevice,
      aclrtSetDevice,
      aclrtPointerGetAttributes,
      aclrtMalloc,
      aclrtFree,
      aclrtMemcpy,
      aclrtSynchronizeStream,
      aclmdlRICaptureGetInfo,
      aclGetRecentErrMsg,
      aclCreateTensor,
      aclDestroyTensor,
      aclSetAclOpExecutorRepeatable,
      aclDestroyAclOpExecutor,
      {aclnnAsinGradGetWorkspaceSize, aclnnAsinGrad},
      {aclnnInplaceSigmoidGetWorkspaceSize, aclnnInplaceSigmoid},
      {aclnnInplaceSigmoidNearestGetWorkspaceSize, aclnnInplaceSigmoidNearest},
      {aclnnMatmulActivationGetWorkspaceSize, aclnnMatmulActivation},
      {aclnnMatmulBiasGetWorkspaceSize, aclnnMatmulBias},
      {aclnnOptimizedTransducerV2GetWorkspaceSize, aclnnOptimizedTransducerV2}};
  return table;
}

const Acl& cann() {
  static const Acl table = load();
  return table;
}

std::string why_absent() try {
  cann();
  return "";
} catch (const ArgumentError& error) {
  return error.what();
}

Device locate(const ConstTensorView& view) {
  aclrtPtrAttributes memory{};
  if (view.element_count() == 0 || cann().describe_pointer(view.data(), &memory) != ACL_SUCCESS ||
      memory.location.type != ACL_MEM_LOCATION_TYPE_DEVICE) {
    return {DeviceType::host};
  }
  return {DeviceType::ascend, static_cast<int>(memory.location.id)};
}

}  // namespace wavetile::ascend
