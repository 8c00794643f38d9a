#pragma once

#include <dlfcn.h>

#include <string>
#include <utility>

#include "core/message.h"
#include "wavetile/error.h"

namespace wavetile {

/// A vendor's library, which is loaded when it is first needed and never unloaded.
class SharedLibrary {
 public:
  /// A failure, here or in `find`, is an ArgumentError: "`problem` (the loader's reason);
  /// `remedy`".
  SharedLibrary(const std::string& file, std::string problem, std::string remedy)
      : handle_(load(file)), problem_(std::move(problem)), remedy_(std::move(remedy)) {
    if (handle_ == nullptr) fail();
  }

  /// If it can, the library stays loaded.
  static bool can_load(const std::string& file) { return load(file) != nullptr; }

  template <class Function>
  void find(Function*& function, const std::string& name) const {
    function = reinterpret_cast<Function*>(dlsym(handle_, name.c_str()));
    if (function == nullptr) fail();
  }

 private:
  static void* load(const std::string& file) { return dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL); }

  [[noreturn]] void fail() const {
    const char* reason = dlerror();
    throw ArgumentError(message(problem_, " (", reason != nullptr ? reason : "", "); ", remedy_));
  }

  void* handle_;
  std::string problem_;
  std::string remedy_;
};

}  // namespace wavetile
