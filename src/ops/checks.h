#pragma once

#include <functional>
#include <optional>

#include "ops/activations.h"
#include "ops/backends.h"
#include "ops/refusal.h"

namespace wavetile {

/// Exemptions from the usual checks.
enum class Exemption : std::uint8_t {
  none,
  /// An input and an output that both have this may be the same view.
  in_place,
  /// It may be on the host when the others are on a device.
  on_host,
};

/// A tensor argument, with the name that messages give it and with its device known.
struct Argument {
  std::string_view name;
  ConstTensorView view;
  Exemption exemption;
  bool is_written;
};

/// Checks one call. It is told of each tensor once, the inputs first, and keeps them for `can_run`.
class Checker : public Refusal {
 public:
  /// Refuses a back end that is not built in, or whose table lacks the `entry`.
  template <class Entry>
  Checker(std::string_view name, Entry BackendTable::*entry, const Context& context)
      : Checker(name, context) {
    if (backend_.*entry == nullptr) {
      fail_absent([&](const BackendTable& other) { return other.*entry != nullptr; });
    }
  }

  const BackendTable& backend() const { return backend_; }

  /// Checks that the type is allowed, and that the layout's offsets cannot overflow.
  const Argument& input(std::string_view name, const ConstTensorView& view, DTypes allowed,
                        Exemption exemption = Exemption::none);
  /// The same, and also that no two indices share an element. Sets the device of `view`.
  const Argument& output(std::string_view name, TensorView& view, DTypes allowed,
                         Exemption exemption = Exemption::none);

  void size(std::string_view name, const Dims& shape, const Dims& strides) const;
  /// Refuses a product too large to finish, as a broadcast view of little memory could ask for.
  /// `depth` is the length of each sum, and `depth_name` what the caller knows it as.
  void work(Index rows, Index columns, Index depth, std::string_view depth_name) const;
  /// `alpha` is leaky_relu's slope.
  void activation(Activation given, float alpha, ActivationList allowed) const;
  /// `axes` shows what is expected, as in "[K, N]".
  void rank(const Argument& tensor, int expected, std::string_view axes) const;
  void shape(const Argument& tensor, const Dims& expected, std::string_view reason) const;
  void same_dtype(const Argument& tensor, const Argument& model) const;
  void same_dtype_and_shape(const Argument& tensor, const Argument& model) const;

  /// The last checks: the tensors are in one place, and no output shares memory with another
  /// tensor. Returns false if they are meta tensors, for which nothing is left to do.
  [[nodiscard]] bool can_run() const;

 private:
  // The joiner's backward pass has the most.
  static constexpr std::size_t max_tensors = 13;

  Checker(std::string_view name, const Context& context);
  [[noreturn]] void fail_absent(const std::function<bool(const BackendTable&)>& has_entry) const;
  Argument& add(std::string_view name, const ConstTensorView& view, DTypes allowed,
                Exemption exemption);
  Device locate(std::string_view name, const ConstTensorView& view) const;
  void disjoint(const Argument& output, const Argument& other) const;

  const BackendTable& backend_;
  // Left uninitialised, since allocating a vector, or even zeroing these, would noticeably slow a
  // small call.
  union {
    Argument tensors_[max_tensors];
  };
  std::size_t count_ = 0;
};

}  // namespace wavetile
