// From Python's arguments to the C++ API's. The package has checked the options' Python types, and
// has allocated the results.
#pragma once

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string_view.h>

#include <vector>

#include "gil.h"
#include "operand.h"
#include "tensor_allocator.h"
#include "words.h"

namespace wavetile::python {

using Word = std::string_view;

/// How to read a class of _declarations.py into the struct of its name. generate.py writes these.
template <class Struct>
struct Declaration;

/// An instance of such a class.
template <class Struct>
struct Declared {
  nb::tuple fields;

  std::optional<Word> backend() const {
    return nb::cast<std::optional<Word>>(fields[Declaration<Struct>::backend]);
  }
};

/// One call's views and context. The first tensor gives it its back end, if none is named. The
/// first on a GPU gives it a stream and an allocator.
class Call {
 public:
  /// `threads` is 0 for the default.
  Call(std::string_view operator_name, std::optional<Word> backend, int threads)
      : refusal_{operator_name}, names_backend_(backend.has_value()) {
    if (backend) context_.backend = choose<Backend>("backend", *backend);
    context_.num_threads = std::min(threads, max_threads);
  }
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;

  template <class Enum>
  Enum choose(std::string_view name, Word word) const {
    for (const auto& [choice, value] : words_of(Enum{})) {
      if (choice == word) return value;
    }
    std::vector<std::string> quoted;
    for (const auto& choice : words_of(Enum{})) quoted.push_back(message('\'', choice.first, '\''));
    refusal_.fail(name, " should be one of ", alternatives(quoted), "; it is '", word, '\'');
  }

  template <class Value>
  Value option(std::string_view name, nb::handle value) const {
    if constexpr (std::is_enum_v<Value>) {
      return value.is_none() ? Value::none : choose<Value>(name, nb::cast<Word>(value));
    } else {
      return nb::cast<Value>(value);
    }
  }

  template <class Struct>
  Struct read(const Declared<Struct>& declared) {
    return Declaration<Struct>::read(*this, declared.fields);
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
    const bool is_first = !takes_arrays_.has_value();
    const bool is_an_array = is_array(object);
    if (is_first) takes_arrays_ = is_an_array;
    if (*takes_arrays_ && !is_an_array) refuse_as_no_array(refusal_, name, object);
    Operand found(refusal_, name, object, is_an_array, allowed);
    if (found.device().type != DeviceType::cuda) return found;
    if (is_first && !names_backend_) context_.backend = Backend::cuda;
    if (!allocator_) {
      context_.stream = current_stream(object, found.device());
      context_.allocator =
          &allocator_.emplace(object, static_cast<std::size_t>(size_of(found.input().dtype())));
    }
    return found;
  }

  Refusal refusal_;
  bool names_backend_;
  std::optional<bool> takes_arrays_;
  Context context_;
  std::optional<TensorAllocator> allocator_;
};

}  // namespace wavetile::python

template <class Struct>
struct nanobind::detail::type_caster<wavetile::python::Declared<Struct>> {
  using Declaration = wavetile::python::Declaration<Struct>;
  NB_TYPE_CASTER(wavetile::python::Declared<Struct>, Declaration::python_name)

  bool from_python(handle source, std::uint32_t /*flags*/, cleanup_list* /*cleanup*/) noexcept {
    if (!isinstance<nanobind::tuple>(source)) return false;
    value.fields = borrow<nanobind::tuple>(source);
    return value.fields.size() == Declaration::size;
  }
};
