// What `wavetile sim` and `wt.sim.load` build around an author's code. Each build is a program of
// its own. Their Python driver runs it, and exchanges JSON messages with it. Only the library in
// the Python package defines these functions.
#pragma once

#include <string>

#include "acl/acl.h"
#include "tikicpulib.h"

/// The driver links each kernel's use of this to the cube cores' build of that kernel. It is null
/// if there is none.
extern "C" [[gnu::weak]] void simulated_cube_build();
/// In a kernel that declares no type and has cube work, it links this to one of the next two.
/// `is_cube_only` is ASCENDC_CUBE_ONLY.
extern "C" [[gnu::weak]] void simulated_infer_type(bool is_cube_only);
extern "C" [[gnu::used]] inline void simulated_infer_cube_only(bool /*is_cube_only*/) {
  wavetile::sim::infer_kernel_type(wavetile::sim::KernelType::cube_only);
}
extern "C" [[gnu::used]] inline void simulated_infer_mixed(bool is_cube_only) {
  using enum wavetile::sim::KernelType;
  wavetile::sim::infer_kernel_type(is_cube_only ? cube_only : cube_and_two_vectors);
}

namespace wavetile::sim {

/// Starts to record launches for the driver. After this, a fault or a crash is reported to the
/// driver and ends the program.
void start_reporting();

/// Returns an acl call's `status`. If that is an error, the `refused-call` check fails.
aclError checked(aclError status, const Instruction& at);

/// `kernel<<<blocks, l2, stream>>>(arguments)` becomes `launcher(name, call, blocks, l2,
/// stream)(arguments)`. The arguments are evaluated once, and each core gets its own copy.
template <class Call>
auto launcher(const char* name, Call call, std::uint32_t blocks, const void* /*l2*/ = nullptr,
              aclrtStream stream = nullptr, Site site = Site()) {
  return [=](auto... arguments) {
    launch_on_stream(
        name, blocks, stream, [&] { call(arguments...); }, site);
  };
}

/// A kernel that is built twice calls this first on a cube core, and then returns.
template <class... Parameter>
void hand_over(void (*cube_build)(), Site site, std::type_identity_t<Parameter>&... arguments) {
  if (cube_build == nullptr) {
    const std::string place = std::string(site.file) + ':' + std::to_string(site.line);
    throw Unsupported(std::vector{
        Finding{"unsupported", site.file, site.line,
                place + ": unsupported: a cube core's build has no kernel with this signature"}});
  }
  reinterpret_cast<void (*)(Parameter...)>(cube_build)(arguments...);
}

/// `__ubuf__ T name[N];` becomes `auto& name = array_in_ub<T[N]>([] {});`.
template <class Array, class Declaration>
Array& array_in_ub(Declaration /*unique*/, Site site = Site()) {
  static const char declaration = 0;
  return *static_cast<Array*>(place_array(&declaration, sizeof(Array), {"__ubuf__", site}));
}

/// Returns a copy in GM of a constant that is declared `__gm__`, as the device's loader makes one.
inline void* table_in_gm(const void* values, std::size_t bytes) {
  void* copy = nullptr;
  aclrtMalloc(&copy, bytes, ACL_MEM_MALLOC_HUGE_FIRST);
  aclrtMemcpy(copy, bytes, values, bytes, ACL_MEMCPY_HOST_TO_DEVICE);
  return copy;
}

/// Launches the kernel as the request on standard input says. All the kernel's arguments are
/// addresses.
int serve_kernel(const std::function<void(std::span<std::uint8_t* const>)>& kernel);

template <class... Address>
int serve_kernel(void (*kernel)(Address...)) {
  return serve_kernel([&](std::span<std::uint8_t* const> addresses) {
    if (sizeof...(Address) > addresses.size())
      throw Fault("the kernel takes more than its inputs, outputs, workspace and tiling");
    [&]<std::size_t... I>(std::index_sequence<I...>) {
      kernel(reinterpret_cast<Address>(addresses[I])...);
    }
    (std::index_sequence_for<Address...>());
  });
}

/// Answers the request on standard input, with the host code of the operators that are linked in.
int serve_host();

}  // namespace wavetile::sim
