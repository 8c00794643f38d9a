#pragma once

#include <algorithm>
#include <utility>

#include "ascendc/kernel/position.h"
#include "ascendc/kernel/scalar.h"

namespace AscendC {
inline namespace simulated {

enum class CacheMode : uint8_t { CACHE_MODE_DISABLE, CACHE_MODE_NORMAL };
enum class CacheRwMode : uint8_t { READ, WRITE, RW };
enum class DataFormat : uint8_t { ND, NZ, NCHW, NC1HWC0, NHWC, NCDHW, NDC1HWC0, FRACTAL_Z_3D };

/// A label for the kernel's own use. No instruction here reads it.
struct ShapeInfo {
  ShapeInfo() = default;
  ShapeInfo(uint8_t rank, const uint32_t* sizes, DataFormat format = DataFormat::ND)
      : ShapeInfo(rank, sizes, rank, sizes, format) {}
  ShapeInfo(uint8_t rank, const uint32_t* sizes, uint8_t originalRank,
            const uint32_t* originalSizes, DataFormat format)
      : shapeDim(rank), originalShapeDim(originalRank), dataFormat(format) {
    std::copy_n(sizes, rank, shape);
    std::copy_n(originalSizes, originalRank, originalShape);
  }

  uint8_t shapeDim = 0;
  uint8_t originalShapeDim = 0;
  uint32_t shape[8] = {};
  uint32_t originalShape[8] = {};
  DataFormat dataFormat = DataFormat::ND;
};

/// Returns the bytes that `count` elements take.
template <class T>
constexpr uint64_t simulated_bytes(uint64_t count) {
  return std::is_same_v<T, int4b_t> ? count / 2 : count * sizeof(T);
}

/// Returns GM from `address` on, with no bound.
template <class T>
sim::Global simulated_global(const T* address) {
  return {.address = reinterpret_cast<uintptr_t>(address), .type = sim::type_of<T>()};
}

template <class T>
class LocalTensor {
 public:
  using PrimType = T;

  LocalTensor() = default;
  explicit LocalTensor(const sim::Local& bytes) : local_(bytes) { local_.type = sim::type_of<T>(); }
  /// At a byte address that the kernel chooses.
  LocalTensor(TPosition position, uint32_t address, uint32_t count, sim::Site site = sim::Site())
      : LocalTensor(sim::request::LocalTensorAt{
            address, simulated_bytes<T>(count), {"LocalTensor", site}, simulated_memory(position)}
                        .execute()) {}

  /// For `dst = src0 + src1` and its like.
  template <class Pending, class = decltype(&Pending::simulate_into)>
  LocalTensor& operator=(const Pending& instruction) {
    instruction.simulate_into(*this);
    return *this;
  }

  /// Returns the tensor from that element on. Going past the end is reported when that is used.
  LocalTensor operator[](uint32_t index) const {
    return LocalTensor(sim::after_bytes(simulated(), simulated_bytes<T>(index)));
  }

  template <class U>
  LocalTensor<U> ReinterpretCast() const {
    return LocalTensor<U>(simulated());
  }

  uint32_t GetSize() const {
    return static_cast<uint32_t>(2 * simulated().size / simulated_bytes<T>(2));
  }
  uint32_t GetLength() const { return static_cast<uint32_t>(simulated().size); }
  void SetSize(uint32_t count) { SetBufferLen(static_cast<uint32_t>(simulated_bytes<T>(count))); }
  void SetBufferLen(uint32_t bytes) {
    simulated();
    local_.size = bytes;
  }
  int32_t GetPosition() const {
    return static_cast<int32_t>(
        GetDefaultPosition(static_cast<Hardware>(static_cast<int>(simulated().memory) + 1)));
  }
  TBufHandle GetBufferHandle() const { return reinterpret_cast<TBufHandle>(simulated().buffer); }
  /// Without a length, the tensor has the rest of its memory.
  void SetAddr(const TBuffAddr& address, sim::Site site = sim::Site()) {
    address_ = address;
    placed_at_ = site;
  }
  /// The kernel may still set `address_.logicPos` before it uses the tensor.
  void InitBuffer(uint32_t address, uint32_t count, sim::Site site = sim::Site()) {
    SetAddr({static_cast<uint32_t>(simulated_bytes<T>(count)), address, nullptr, address_.logicPos},
            site);
  }
  void SetShapeInfo(const ShapeInfo& shape) { shape_ = shape; }
  ShapeInfo GetShapeInfo() const { return shape_; }
  void SetUserTag(int32_t tag) { tag_ = tag; }
  int32_t GetUserTag() const { return tag_; }
  T* GetPhyAddr(uint32_t index = 0) const {
    const sim::Local rest = (*this)[index].local_;
    return static_cast<T*>(sim::request::GetPhyAddr{rest, rest.size}.execute());
  }
  T& operator()(uint32_t index, sim::Site site = sim::Site()) const {
    return *static_cast<T*>(
        sim::request::LocalElement{(*this)[index].local_, {"LocalTensor()", site}}.execute());
  }

  T GetValue(uint32_t index, sim::Site site = sim::Site()) const {
    T value{};
    sim::request::LocalGetValue{(*this)[index].local_, &value, {"LocalTensor::GetValue", site}}
        .execute();
    return value;
  }
  void SetValue(uint32_t index, T value, sim::Site site = sim::Site()) const {
    sim::request::LocalSetValue{(*this)[index].local_, &value, {"LocalTensor::SetValue", site}}
        .execute();
  }

  const sim::Local& simulated() const {
    if (placed_at_) [[unlikely]] {
      local_ = sim::place_by_hand(simulated_memory(static_cast<TPosition>(address_.logicPos)),
                                  address_.bufferAddr, address_.dataLen,
                                  {"LocalTensor", *std::exchange(placed_at_, std::nullopt)});
      local_.type = sim::type_of<T>();
    }
    return local_;
  }

  TBuffAddr address_;  ///< It counts only after SetAddr or InitBuffer.

 private:
  mutable sim::Local local_;
  mutable std::optional<sim::Site> placed_at_;  // Set until `local_` has taken `address_` in.
  ShapeInfo shape_;
  int32_t tag_ = 0;
};

template <class T>
class GlobalTensor {
 public:
  using PrimType = T;

  void SetGlobalBuffer(T* address, sim::Site site = sim::Site()) {
    global_ = simulated_global(address);
    global_.set_at = site;
  }
  void SetGlobalBuffer(T* address, uint64_t count, sim::Site site = sim::Site()) {
    SetGlobalBuffer(address, site);
    global_.size = simulated_bytes<T>(count);
  }

  /// Returns 0 unless SetGlobalBuffer was given a length.
  uint64_t GetSize() const { return global_.size > INT64_MAX ? 0 : global_.size / sizeof(T); }

  T* GetPhyAddr(uint64_t index = 0) const {
    return reinterpret_cast<T*>((*this)[index].global_.address);  // NOLINT(*-int-to-ptr)
  }
  T& operator()(uint64_t index, sim::Site site = sim::Site()) const {
    return *static_cast<T*>(
        sim::request::GlobalElement{(*this)[index].global_, {"GlobalTensor()", site}}.execute());
  }
  void SetShapeInfo(const ShapeInfo& shape) { shape_ = shape; }
  ShapeInfo GetShapeInfo() const { return shape_; }

  template <class U>
  GlobalTensor<U> ReinterpretCast() const {
    GlobalTensor<U> other;
    other.SetGlobalBuffer(reinterpret_cast<U*>(GetPhyAddr()), global_.set_at);
    return other;
  }

  /// It changes only the modelled time.
  template <CacheRwMode = CacheRwMode::RW>
  void SetL2CacheHint(CacheMode mode) {
    global_.bypasses_l2 = mode == CacheMode::CACHE_MODE_DISABLE;
  }

  GlobalTensor operator[](uint64_t index) const {
    GlobalTensor rest;
    rest.global_ = sim::advanced(
        global_, static_cast<int64_t>(std::is_same_v<T, int4b_t> ? index / 2 : index));
    return rest;
  }

  T GetValue(uint64_t index, sim::Site site = sim::Site()) const {
    T value{};
    sim::request::GlobalGetValue{(*this)[index].global_, &value, {"GlobalTensor::GetValue", site}}
        .execute();
    return value;
  }
  void SetValue(uint64_t index, T value, sim::Site site = sim::Site()) {
    sim::request::GlobalSetValue{(*this)[index].global_, &value, {"GlobalTensor::SetValue", site}}
        .execute();
  }

  const sim::Global& simulated() const { return global_; }

 private:
  sim::Global global_;
  ShapeInfo shape_;
};

/// Places tensors one after another.
template <Hardware Memory = Hardware::UB>
class LocalMemAllocator {
 public:
  template <class T>
  LocalTensor<T> Alloc(uint32_t count, sim::Site site = sim::Site()) {
    const LocalTensor<T> tensor(GetDefaultPosition(Memory), used_, count, site);
    used_ += AlignUp(static_cast<uint32_t>(simulated_bytes<T>(count)), ONE_BLK_SIZE);
    return tensor;
  }
  template <class T, uint32_t Count>
  LocalTensor<T> Alloc(sim::Site site = sim::Site()) {
    return Alloc<T>(Count, site);
  }
  template <TPosition, class T>
  LocalTensor<T> Alloc(uint32_t count, sim::Site site = sim::Site()) {
    return Alloc<T>(count, site);
  }
  template <TPosition, class T, uint32_t Count>
  LocalTensor<T> Alloc(sim::Site site = sim::Site()) {
    return Alloc<T>(Count, site);
  }
  uint32_t GetCurAddr() const { return used_; }

 private:
  uint32_t used_ = 0;
};

enum class CacheLine : uint8_t { SINGLE_CACHE_LINE, ENTIRE_DATA_CACHE };
enum class DcciDst : uint8_t { CACHELINE_OUT, CACHELINE_ALL, CACHELINE_ATOMIC };

template <class T, CacheLine Lines, DcciDst = DcciDst::CACHELINE_OUT>
void DataCacheCleanAndInvalid(const GlobalTensor<T>& tensor, sim::Site site = sim::Site()) {
  sim::request::DataCacheCleanAndInvalid{
      Lines == CacheLine::SINGLE_CACHE_LINE ? &tensor.simulated() : nullptr,
      {"DataCacheCleanAndInvalid", site}}
      .execute();
}

template <class T>
void WriteGmByPassDCache(T* address, std::type_identity_t<T> value, sim::Site site = sim::Site()) {
  sim::request::WriteGmByPassDCache{
      simulated_global(address), &value, {"WriteGmByPassDCache", site}}
      .execute();
}

template <class T>
T ReadGmByPassDCache(const T* address, sim::Site site = sim::Site()) {
  T value{};
  sim::request::ReadGmByPassDCache{simulated_global(address), &value, {"ReadGmByPassDCache", site}}
      .execute();
  return value;
}

// Hints, which the model does not time.
template <class T>
void DataCachePreload(const GlobalTensor<uint64_t>& /*src*/, T /*offset*/) {}
inline void ICachePreLoad(int64_t /*length*/) {}

}  // namespace simulated
}  // namespace AscendC
