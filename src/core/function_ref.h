#pragma once

namespace wavetile {

template <class Signature>
class FunctionRef;

/// A non-owning reference to a callable. Unlike std::function it never allocates, which would be a
/// noticeable part of a call on 16 elements.
template <class Result, class... Args>
class FunctionRef<Result(Args...)> {
 public:
  template <class Callable>
  FunctionRef(const Callable& callable)
      : callable_(&callable), invoke_([](const void* erased, Args... args) -> Result {
          return (*static_cast<const Callable*>(erased))(args...);
        }) {}

  Result operator()(Args... args) const { return invoke_(callable_, args...); }

 private:
  const void* callable_;
  Result (*invoke_)(const void*, Args...);
};

}  // namespace wavetile
