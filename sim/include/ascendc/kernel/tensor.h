#pragma once

#include <algorithm>

#include "ascendc/kernel/language.h"

namespace AscendC {
inline namespace simulated {

inline constexpr uint32_t ONE_BLK_SIZE = 32;
inline constexpr int32_t DEFAULT_C0_SIZE = 32;
inline constexpr uint32_t ONE_REPEAT_BYTE_SIZE = 256;

enum class TPosition : uint8_t { GM, VECIN, VECOUT, VECCALC, LCM = VECCALC };
using QuePosition = TPosition;
enum class CacheMode : uint8_t { CACHE_MODE_DISABLE, CACHE_MODE_NORMAL };

template <class T>
class LocalTensor {
 public:
  LocalTensor() = default;
  explicit LocalTensor(const sim::Local& bytes) : local_(bytes) { local_.type = sim::type_of<T>(); }
  /// At a byte address in UB that the kernel chooses.
  LocalTensor(TPosition /*position*/, uint32_t address, uint32_t count,
              sim::Site site = sim::Site())
      : LocalTensor(sim::place(address, count * sizeof(T), {"LocalTensor", site})) {}

  /// The tensor from an element on. Going past the end is reported when the result is used.
  LocalTensor operator[](uint32_t index) const {
    sim::Local rest = local_;
    rest.offset += index * sizeof(T);
    rest.size -= std::min<uint64_t>(rest.size, index * sizeof(T));
    return LocalTensor(rest);
  }

  template <class U>
  LocalTensor<U> ReinterpretCast() const {
    return LocalTensor<U>(local_);
  }

  uint32_t GetSize() const { return static_cast<uint32_t>(local_.size / sizeof(T)); }

  T GetValue(uint32_t index, sim::Site site = sim::Site()) const {
    T value{};
    sim::get_value((*this)[index].local_, &value, {"LocalTensor::GetValue", site});
    return value;
  }
  void SetValue(uint32_t index, T value, sim::Site site = sim::Site()) const {
    sim::set_value((*this)[index].local_, &value, {"LocalTensor::SetValue", site});
  }

  const sim::Local& simulated() const { return local_; }

 private:
  sim::Local local_;
};

template <class T>
class GlobalTensor {
 public:
  void SetGlobalBuffer(T* address) {
    global_ = {.address = reinterpret_cast<uintptr_t>(address), .type = sim::type_of<T>()};
  }
  void SetGlobalBuffer(T* address, uint64_t count) {
    SetGlobalBuffer(address);
    global_.size = count * sizeof(T);
  }

  /// 0 unless SetGlobalBuffer was given a length.
  uint64_t GetSize() const { return global_.size > INT64_MAX ? 0 : global_.size / sizeof(T); }

  /// It changes only the timeline.
  void SetL2CacheHint(CacheMode mode) {
    global_.bypasses_l2 = mode == CacheMode::CACHE_MODE_DISABLE;
  }

  GlobalTensor operator[](uint64_t index) const {
    GlobalTensor rest;
    rest.global_ = sim::advanced(global_, static_cast<int64_t>(index));
    return rest;
  }

  T GetValue(uint64_t index, sim::Site site = sim::Site()) const {
    T value{};
    sim::get_value((*this)[index].global_, &value, {"GlobalTensor::GetValue", site});
    return value;
  }
  void SetValue(uint64_t index, T value, sim::Site site = sim::Site()) {
    sim::set_value((*this)[index].global_, &value, {"GlobalTensor::SetValue", site});
  }

  const sim::Global& simulated() const { return global_; }

 private:
  sim::Global global_;
};

enum class Hardware : uint8_t { UB };

/// Places tensors one after another.
template <Hardware = Hardware::UB>
class LocalMemAllocator {
 public:
  template <class T>
  LocalTensor<T> Alloc(uint32_t count, sim::Site site = sim::Site()) {
    const LocalTensor<T> tensor(TPosition::VECCALC, used_, count, site);
    used_ += AlignUp(static_cast<uint32_t>(count * sizeof(T)), ONE_BLK_SIZE);
    return tensor;
  }
  template <class T, uint32_t Count>
  LocalTensor<T> Alloc(sim::Site site = sim::Site()) {
    return Alloc<T>(Count, site);
  }

 private:
  uint32_t used_ = 0;
};

enum class CacheLine : uint8_t { SINGLE_CACHE_LINE, ENTIRE_DATA_CACHE };
enum class DcciDst : uint8_t { CACHELINE_OUT };

template <class T, CacheLine Lines, DcciDst = DcciDst::CACHELINE_OUT>
void DataCacheCleanAndInvalid(const GlobalTensor<T>& tensor, sim::Site site = sim::Site()) {
  sim::flush_data_cache(Lines == CacheLine::SINGLE_CACHE_LINE ? &tensor.simulated() : nullptr,
                        {"DataCacheCleanAndInvalid", site});
}

}  // namespace simulated
}  // namespace AscendC
