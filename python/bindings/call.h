// From Python's arguments to the C++ API's. The package has allocated the results.
#pragma once

#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <limits>
#include <optional>
#include <vector>

#include "enum_names.h"
#include "framework_device.h"
#include "gil.h"
#include "operand.h"
#include "ops/activations.h"

namespace wavetile::python {

/// How to read a class of _declarations.py into the struct of its name. generate.py writes these.
template <class Struct>
struct Declaration;

/// An instance of such a class.
template <class Struct>
struct Declared {
  nb::tuple fields;
};

/// One call's views and context, for the back end that the package has chosen. The first tensor
/// gives the call its framework's thread count. The first on a device gives it a stream, an
/// allocator and a matrix product.
class Call {
 public:
  Call(std::string_view operator_name, Backend backend)
      : refusal_{operator_name},
        context_{.backend = backend, .check_interrupt = run_signal_handlers} {}
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;

  template <class Value>
  Value option(std::string_view name, nb::handle value) const {
    if constexpr (std::is_enum_v<Value>) {
      return choose(name, value, names_of(Value{}));
    } else if constexpr (std::is_same_v<Value, std::vector<std::int64_t>>) {
      // Python counts any other sequence before it lists it: a range may stand for gigabytes.
      const bool is_listed = nb::isinstance<nb::list>(value) || nb::isinstance<nb::tuple>(value);
      if (Value exact; is_listed && nb::try_cast(value, exact, /*convert=*/false) && !exact.empty())
        return exact;
      return nb::cast<Value>(python_checks().attr("integers")(refusal_.operator_name, name, value));
    } else if constexpr (std::is_same_v<Value, std::vector<LatticeStep>>) {
      return steps_from(option<std::vector<std::int64_t>>(name, value));
    } else {
      // Python converts or refuses what is not exactly an int, a float or a bool. Asking it about
      // every option would double the time of a small call.
      std::conditional_t<std::is_floating_point_v<Value>, double, Value> exact{};
      if (!nb::try_cast(value, exact, /*convert=*/false)) {
        const nb::object checks = python_checks().attr("CHECK_OF_TYPE");
        exact = nb::cast<decltype(exact)>(
            checks[nb::cast(exact).type()](refusal_.operator_name, name, value));
      }
      if constexpr (std::is_same_v<Value, float>) {
        // A clamp that rounded to zero would mean no limit at all.
        if (exact > 0) exact = std::max<double>(exact, std::numeric_limits<float>::denorm_min());
      }
      return static_cast<Value>(exact);
    }
  }

  template <class Value>
  Value optional_option(std::string_view name, nb::handle value) const {
    if constexpr (std::is_same_v<Value, std::optional<std::uint64_t>>) {
      // A seed. PyTorch's integers are signed.
      if (value.is_none()) return std::nullopt;
      return static_cast<std::uint64_t>(option<std::int64_t>(name, value));
    } else if constexpr (std::is_same_v<Value, std::vector<std::int64_t>>) {
      return value.is_none() ? Value{} : option<Value>(name, value);
    } else {
      return value.is_none() ? Value{} : option<typename Value::value_type>(name, value);
    }
  }

  Activation activation(std::string_view name, nb::handle value, ActivationList allowed) const {
    return value.is_none() ? Activation::none : choose(name, value, allowed);
  }

  template <class Struct>
  Struct read(const Declared<Struct>& declared) {
    last_declared_ = declared.fields;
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
  auto run(Function function, const Args&... args) const {
    const WithoutGil released;
    return function(args..., context_);
  }

 private:
  static nb::module_ python_checks() { return nb::module_::import_("wavetile._arguments"); }

  std::vector<LatticeStep> steps_from(const std::vector<std::int64_t>& flat) const {
    if (flat.size() % 2 != 0)
      refusal_.fail("steps has ", flat.size(), " numbers; they must be pairs");
    std::vector<LatticeStep> steps;
    for (std::size_t i = 0; i < flat.size(); i += 2) steps.push_back({flat[i], flat[i + 1]});
    return steps;
  }

  /// Each of the `choices` has a name and a value.
  template <class Choices>
  auto choose(std::string_view name, nb::handle given, const Choices& choices) const
      -> decltype(choices.front().value) {
    const nb::str text(given);
    const auto word = nb::cast<std::string_view>(text);
    for (const auto& choice : choices) {
      if (choice.name == word) return choice.value;
    }
    std::vector<std::string> quoted;
    quoted.reserve(choices.size());
    for (const auto& choice : choices) quoted.push_back(message('\'', choice.name, '\''));
    refusal_.fail(name, " should be one of ", alternatives(quoted), "; it is '", word, '\'');
  }

  Operand operand(std::string_view name, nb::handle object, DTypes allowed) {
    const bool is_first = !takes_arrays_.has_value();
    const bool is_an_array = is_array(object);
    if (is_first) takes_arrays_ = is_an_array;
    if (*takes_arrays_ ? !is_an_array : object.is_none()) {
      refuse_type(refusal_, name, object, *takes_arrays_ ? "a NumPy array" : "a PyTorch tensor");
    }
    Operand found(refusal_, name, object, is_an_array, allowed);
    if (is_an_array) refuse_mask(refusal_, name, object, last_declared_);
    if (is_first && !is_an_array && found.device().type == DeviceType::host) {
      context_.num_threads = std::min(pytorch_thread_count(), max_threads);
    }
    const DeviceType type = found.device().type;
    if (type != DeviceType::cuda && type != DeviceType::ascend) return found;
    if (!device_) {
      device_.emplace(object, found.input());
      context_.stream = current_stream(object, found.device());
      context_.allocator = &*device_;
      context_.products = &*device_;
    }
    device_->add(object, found.input());
    return found;
  }

  Refusal refusal_;
  std::optional<bool> takes_arrays_;
  nb::handle last_declared_ = nb::none();
  Context context_;
  std::optional<FrameworkDevice> device_;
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
