// What turning Python's arguments into the C++ API's takes. The package has checked their Python
// types and allocated the outputs; _native.pyi has the signatures.
#pragma once

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string_view.h>

#include <vector>

#include "gil.h"
#include "operand.h"
#include "tensor_allocator.h"
#include "wavetile/wavetile.h"

namespace wavetile::python {

using Word = std::string_view;

/// One call's views and context. The first tensor on a GPU gives it a stream and an allocator.
class Call {
 public:
  Call(std::string_view operator_name, Word backend, int threads) : check_(operator_name) {
    constexpr auto named = [](Backend each) { return std::pair{name_of(each), each}; };
    context_.backend =
        choose("backend", backend,
               {named(Backend::cpu), named(Backend::ascend_sim), named(Backend::cuda)});
    context_.num_threads = std::min(threads, max_threads);
    check_.context(context_);  // A missing back end comes before what is wrong with its tensors.
  }
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;

  /// The value that goes with `word`, among `choices`.
  template <class Value>
  Value choose(std::string_view name, Word word,
               std::initializer_list<std::pair<Word, Value>> choices) const {
    for (const auto& [choice, value] : choices) {
      if (choice == word) return value;
    }
    std::vector<std::string> quoted;
    for (const auto& choice : choices) quoted.push_back(message('\'', choice.first, '\''));
    check_.fail(name, " should be one of ", alternatives(quoted), "; it is '", word, '\'');
  }

  ConstTensorView input(std::string_view name, nb::handle object, DTypes allowed) {
    return operand(name, object, allowed).input();
  }

  TensorView output(std::string_view name, nb::handle object, DTypes allowed) {
    return operand(name, object, allowed).output();
  }

  std::optional<ConstTensorView> optional_input(std::string_view name, nb::handle object,
                                                DTypes allowed) {
    if (object.is_none()) return std::nullopt;
    return input(name, object, allowed);
  }

  std::optional<TensorView> optional_output(std::string_view name, nb::handle object,
                                            DTypes allowed) {
    if (object.is_none()) return std::nullopt;
    return output(name, object, allowed);
  }

  /// Calls `function` without the GIL, on the arguments and then the context.
  template <class Function, class... Args>
  void run(Function function, const Args&... args) const {
    const WithoutGil released;
    function(args..., context_);
  }

 private:
  Operand operand(std::string_view name, nb::handle object, DTypes allowed) {
    Operand found(check_, name, object, allowed);
    if (!found.is_on_gpu()) return found;
    if (context_.backend != Backend::cuda) {
      check_.fail(name, " is in a GPU's memory; backend ", name_of(context_.backend),
                  " needs it on the CPU");
    }
    if (!allocator_) {
      context_.stream = found.stream();
      context_.allocator =
          &allocator_.emplace(object, static_cast<std::size_t>(size_of(found.input().dtype())));
    }
    return found;
  }

  Checker check_;
  Context context_;
  std::optional<TensorAllocator> allocator_;
};

}  // namespace wavetile::python
