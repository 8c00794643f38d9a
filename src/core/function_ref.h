#pragma once

namespace wavetile {

template <class Signature>
class FunctionRef;

/// A non-owning reference to a callable. Unlike std::function it never allocates, which would be a
/// noticeable part of a call on 16 elements.
template <class... Args>
class FunctionRef<void(Args...)> {
 public:
  template <class Callable>
  FunctionRef(const Callable& callable)
      : callable_(&callable), invoke_([](const void* erased, Args... args) {
          (*static_cast<const Callable*>(erased))(args...);
        }) {}

  void operator()(Args... args) const { invoke_(callable_, args...); }

 private:
  const void* callable_;
  void (*invoke_)(const void*, Args...);
};

}  // namespace wavetile
