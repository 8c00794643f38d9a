// Ascend C's interface in the style of C, which takes pointers in place of tensors. A pointer into
// UB does not know its array's length, so only the end of UB bounds it. The vendor's
// compiler adds no synchronisation to such code.
#pragma once

#include "kernel_operator.h"

namespace wavetile::sim {

template <class T>
AscendC::LocalTensor<T> tensor_at(const T* pointer, const Instruction& at) {
  switch_off_auto_sync();
  return AscendC::simulated_local_at(pointer, at);
}

/// Returns the bytes of GM from `pointer` on.
inline Global bytes_at(const void* pointer) { return {reinterpret_cast<std::uintptr_t>(pointer)}; }

inline Local bytes_at(const void* pointer, const Instruction& at) {
  return tensor_at(static_cast<const std::uint8_t*>(pointer), at).simulated();
}

inline void copy_in(void* dst, const void* src, const CopyShape& shape, const Instruction& at) {
  request::DataCopyFromGm{bytes_at(dst, at), bytes_at(src), shape, {}, at}.execute();
}
inline void copy_out(void* dst, const void* src, const CopyShape& shape, const Instruction& at) {
  request::DataCopyToGm{bytes_at(dst), bytes_at(src, at), shape, at}.execute();
}

}  // namespace wavetile::sim

inline namespace simulated_cann {

inline void asc_init() {
  wavetile::sim::switch_off_auto_sync();
  AscendC::InitSocState();
}
inline int64_t asc_get_block_idx() { return get_block_idx(); }
inline int64_t asc_get_block_num() { return get_block_num(); }

inline void asc_sync() { wavetile::sim::request::PipeBarrierAll{}.execute(); }
#define WAVETILE_SIM_FLAG(name, Request)                                                  \
  inline void name(pipe_t from, pipe_t to, event_t id,                                    \
                   wavetile::sim::Site site = wavetile::sim::Site()) {                    \
    using wavetile::sim::Pipe;                                                            \
    wavetile::sim::require(from < PIPE_ALL && to < PIPE_ALL,                              \
                           "out of range: a vector core lacks that pipe", {#name, site}); \
    wavetile::sim::request::Request{                                                      \
        static_cast<Pipe>(from), static_cast<Pipe>(to), id, {#name, site}}                \
        .execute();                                                                       \
  }
WAVETILE_SIM_FLAG(asc_sync_notify, SetFlag)
WAVETILE_SIM_FLAG(asc_sync_wait, WaitFlag)
#undef WAVETILE_SIM_FLAG

// Lengths and gaps count 32-byte data blocks, and a size counts bytes.
#define WAVETILE_SIM_C_COPY(name, simulate)                                                     \
  inline void name(void* dst, const void* src, int32_t bursts, int32_t length, int32_t src_gap, \
                   int32_t dst_gap, wavetile::sim::Site site = wavetile::sim::Site()) {         \
    const AscendC::DataCopyParams shape{bursts, length, src_gap, dst_gap};                      \
    wavetile::sim::simulate(dst, src, shape.simulated({#name, site}), {#name, site});           \
  }                                                                                             \
  inline void name(void* dst, const void* src, uint32_t size,                                   \
                   wavetile::sim::Site site = wavetile::sim::Site()) {                          \
    wavetile::sim::simulate(dst, src, wavetile::sim::CopyShape::of_count(size), {#name, site}); \
  }                                                                                             \
  inline void name##_sync(void* dst, const void* src, uint32_t size,                            \
                          wavetile::sim::Site site = wavetile::sim::Site()) {                   \
    name(dst, src, size, site);                                                                 \
    asc_sync();                                                                                 \
  }
WAVETILE_SIM_C_COPY(asc_copy_gm2ub, copy_in)
WAVETILE_SIM_C_COPY(asc_copy_ub2gm, copy_out)
#undef WAVETILE_SIM_C_COPY

// Each takes a count, and then may wait for all pipes; or it takes repeats and strides.
// NOLINTBEGIN(bugprone-macro-parentheses)
#define WAVETILE_SIM_C_BINARY(name, Name)                                                    \
  template <class T>                                                                         \
  void name(T* dst, const T* src0, const T* src1, uint32_t count,                            \
            wavetile::sim::Site site = wavetile::sim::Site()) {                              \
    const auto at = [&](const T* pointer) {                                                  \
      return wavetile::sim::tensor_at(pointer, {#name, site});                               \
    };                                                                                       \
    AscendC::Name(at(dst), at(src0), at(src1), static_cast<int32_t>(count), site);           \
  }                                                                                          \
  template <class T>                                                                         \
  void name##_sync(T* dst, const T* src0, const T* src1, uint32_t count,                     \
                   wavetile::sim::Site site = wavetile::sim::Site()) {                       \
    name(dst, src0, src1, count, site);                                                      \
    asc_sync();                                                                              \
  }                                                                                          \
  template <class T>                                                                         \
  void name(T* dst, const T* src0, const T* src1, int32_t repeats, int32_t dst_block,        \
            int32_t src0_block, int32_t src1_block, int32_t dst_repeat, int32_t src0_repeat, \
            int32_t src1_repeat, wavetile::sim::Site site = wavetile::sim::Site()) {         \
    const auto at = [&](const T* pointer) {                                                  \
      return wavetile::sim::tensor_at(pointer, {#name, site});                               \
    };                                                                                       \
    AscendC::Name<T, false>(                                                                 \
        at(dst), at(src0), at(src1), AscendC::MASK_PLACEHOLDER, repeats,                     \
        {dst_block, src0_block, src1_block, dst_repeat, src0_repeat, src1_repeat}, site);    \
  }
// NOLINTEND(bugprone-macro-parentheses)
WAVETILE_SIM_C_BINARY(asc_add, Add)
WAVETILE_SIM_C_BINARY(asc_sub, Sub)
WAVETILE_SIM_C_BINARY(asc_mul, Mul)
WAVETILE_SIM_C_BINARY(asc_div, Div)
WAVETILE_SIM_C_BINARY(asc_max, Max)
WAVETILE_SIM_C_BINARY(asc_min, Min)
#undef WAVETILE_SIM_C_BINARY

}  // namespace simulated_cann
