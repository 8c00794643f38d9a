#include "ascend/acl.h"

#include <dlfcn.h>

#include <cstdlib>
#include <filesystem>
#include <sstream>

#include "ascend/backend.h"
#include "core/message.h"
#include "wavetile/error.h"

namespace wavetile::ascend {
namespace {

// The names that `wavetile ascend install` gives.
constexpr std::string_view package_name = "wavetile_backend";
constexpr std::string_view operator_prefix = "aclnnWavetile";

/// CANN's runtime finds a package's kernels in the same two places.
std::filesystem::path find_package() {
  const auto variable = [](const char* name) {
    const char* value = std::getenv(name);
    return value != nullptr ? value : "";
  };
  std::istringstream folders(message(variable("ASCEND_CUSTOM_OPP_PATH"), ':',
                                     variable("ASCEND_OPP_PATH"), "/vendors/", package_name));
  for (std::string folder; std::getline(folders, folder, ':');) {
    const auto package = std::filesystem::path(folder + '/').lexically_normal().parent_path();
    auto library = package / "op_api/lib/libcust_opapi.so";
    std::error_code unreadable;
    if (package.filename() == package_name && exists(library, unreadable)) return library;
  }
  throw ArgumentError(
      "backend ascend finds no operator package; source CANN's set_env.sh, and run `wavetile "
      "ascend install` if you have not");
}

/// A shared library, which is never unloaded.
class Library {
 public:
  Library(const std::string& file, std::string_view remedy)
      : handle_(dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL)), remedy_(remedy) {
    if (handle_ == nullptr) fail();
  }

  template <class Function>
  void find(Function*& function, const std::string& name) const {
    function = reinterpret_cast<Function*>(dlsym(handle_, name.c_str()));
    if (function == nullptr) fail();
  }

  template <auto Prepare>
  void find(Operator<Prepare>& entry, std::string_view name) const {
    find(entry.prepare, message(operator_prefix, name, "GetWorkspaceSize"));
    find(entry.launch, message(operator_prefix, name));
  }

 private:
  [[noreturn]] void fail() const {
    const char* reason = dlerror();
    throw ArgumentError(message("backend ascend cannot be loaded (",
                                reason != nullptr ? reason : "", "); ", remedy_));
  }

  void* handle_;
  std::string_view remedy_;
};

Acl load() {
  const std::filesystem::path package_file = find_package();
  constexpr std::string_view get_cann = "it needs CANN 8.5 or later, with its set_env.sh sourced";
  Acl acl{};
  const Library runtime("libascendcl.so", get_cann);
  runtime.find(acl.get_device, "aclrtGetDevice");
  runtime.find(acl.set_device, "aclrtSetDevice");
  runtime.find(acl.describe_pointer, "aclrtPointerGetAttributes");
  runtime.find(acl.allocate, "aclrtMalloc");
  runtime.find(acl.free, "aclrtFree");
  runtime.find(acl.copy, "aclrtMemcpy");
  runtime.find(acl.wait, "aclrtSynchronizeStream");
  runtime.find(acl.recent_error, "aclGetRecentErrMsg");

  const Library base("libnnopbase.so", get_cann);
  base.find(acl.create_tensor, "aclCreateTensor");
  base.find(acl.destroy_tensor, "aclDestroyTensor");
  base.find(acl.make_executor_repeatable, "aclSetAclOpExecutorRepeatable");
  base.find(acl.destroy_executor, "aclDestroyAclOpExecutor");

  const Library package(package_file, "run `wavetile ascend install` again");
  package.find(acl.asin_grad, "AsinGrad");
  package.find(acl.sigmoid, "InplaceSigmoid");
  package.find(acl.sigmoid_nearest, "InplaceSigmoidNearest");
  package.find(acl.matmul, "MatmulActivation");
  package.find(acl.matmul_on_cubes, "MatmulBias");
  package.find(acl.transducer, "OptimizedTransducerV2");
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
