#pragma once

namespace wavetile {

template <class Signature>
class FunctionRef;

/// A borrowed callable. Unlike std::function it never allocates, which a 16-element call would
/// feel.
template <class Result, class... Args>
class FunctionRef<Result(Args...)> {
 public:
  template <class Callable>
  FunctionRef(const Callable& callable)
      : callable_(&callable), invoke_([](const void* erased, Args... args) {
          return (*static_cast<const Callable*>(erased))(args...);
        }) {}

  Result operator()(Args... args) const { return invoke_(callable_, args...); }

 private:
  const void* callable_;
  Result (*invoke_)(const void*, Args...);
};

}  // namespace wavetile
