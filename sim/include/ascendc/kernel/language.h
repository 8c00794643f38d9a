// The keywords, macros and built-in variables that the vendor's compiler provides.
#pragma once

#include <cassert>
#include <cstring>

#include "ascendc/kernel/types.h"
#include "wavetile/sim/requests.h"

// NOLINTBEGIN(bugprone-reserved-identifier, bugprone-macro-parentheses): the vendor's names.
#define __aicore__
#define __host_aicore__
#define __host__
#define __global__
#define __gm__
#define __cbuf__
#define __ca__
#define __cb__
#define __cc__
#define __fbuf__
#define __local_mem__
#define __tiling_data_ptr__
#define __kfc_workspace__
#define __schedmode__(mode)
#define __in_pipe__(...)
#define __out_pipe__(...)
#define __inout_pipe__(...)
#define __BLOCK_LOCAL__ [[cce::block_local]] thread_local
#define __bf16 bfloat16_t
#define __forceinline__ inline
#define __sync_alias__
#define __sync_noalias__
// `wavetile sim` reads these itself.
#ifndef WAVETILE_SIM_READS_QUALIFIERS
#define __ubuf__
#define __vector__
#define __cube__
#define __mix__(cube_cores, vector_cores)
#endif
#define likely(condition) (condition)
#define unlikely(condition) (condition)
#define ASSERT(condition)                                                        \
  ::wavetile::sim::require(static_cast<bool>(condition), #condition " is false", \
                           {"ASSERT", ::wavetile::sim::Site()})
#define ASCENDC_ASSERT(condition, ...) ASSERT(condition)
#define ascendc_assert(condition, ...) ASSERT(condition)
#define KERNEL_LOG(level, ...)
#define TILING_KEY_IS(key) (::wavetile::sim::tiling_key_is(key))
#define GM_ADDR uint8_t*
#define KERNEL_TASK_TYPE_DEFAULT(type) \
  ::wavetile::sim::declare_kernel_type(simulated_kernel_type(type))
#define KERNEL_TASK_TYPE(key, type) \
  (::wavetile::sim::tiling_key() == (key) ? KERNEL_TASK_TYPE_DEFAULT(type) : void())
#define REGISTER_TILING_DEFAULT(Struct) using SimulatedTiling [[maybe_unused]] = Struct
#define REGISTER_TILING_FOR_TILINGKEY(condition, Struct) static_assert(true)
// This uses the struct that REGISTER_TILING_DEFAULT, or else REGISTER_TILING_DATA_CLASS, names.
#define GET_TILING_DATA(name, address) \
  using namespace ::optiling;          \
  GET_TILING_DATA_WITH_STRUCT(SimulatedTiling, name, address)
#define GET_TILING_DATA_WITH_STRUCT(Struct, name, address)                       \
  Struct name;                                                                   \
  ::wavetile::sim::request::GetTilingData{                                       \
      address, &name, sizeof name, {"GET_TILING_DATA", ::wavetile::sim::Site()}} \
      .execute();
#define GET_TILING_DATA_MEMBER(Struct, member, name, address) \
  GET_TILING_DATA_WITH_STRUCT(Struct, name##_within, address) \
  auto& name = name##_within.member;
#define GET_TILING_DATA_PTR_WITH_STRUCT(Struct, name, address) \
  GET_TILING_DATA_WITH_STRUCT(Struct, name##_copy, address)    \
  Struct* name = &name##_copy;
// The vendor's compiler builds a kernel once for each kind of core. Here one build asks as it runs.
// Where `wavetile sim` builds for one kind, it puts a constant and `constexpr` for these two.
#define g_coreType ::wavetile::sim::core_type(false)
#define WAVETILE_SIM_CONSTEXPR
#define ASCEND_IS_AIV WAVETILE_SIM_CONSTEXPR(g_coreType == ::AscendC::AIV)
#define ASCEND_IS_AIC WAVETILE_SIM_CONSTEXPR(g_coreType == ::AscendC::AIC)
#define ASCEND_IS_NOT_AIV ASCEND_IS_AIC
#define ASCEND_IS_NOT_AIC ASCEND_IS_AIV
// NOLINTEND(bugprone-reserved-identifier, bugprone-macro-parentheses)

namespace optiling {}

inline namespace simulated_cann {

enum KernelMetaType : uint8_t {
  KERNEL_TYPE_AIV_ONLY,
  KERNEL_TYPE_MIX_AIV_1_0,
  KERNEL_TYPE_MIX_AIC_1_2,
  KERNEL_TYPE_AIC_ONLY,
  KERNEL_TYPE_MIX_AIC_1_1,
  KERNEL_TYPE_MIX_AIC_1_0,
  KERNEL_TYPE_MIX_VECTOR_CORE = KERNEL_TYPE_MIX_AIV_1_0  // An older chip's.
};

constexpr wavetile::sim::KernelType simulated_kernel_type(KernelMetaType type) {
  return static_cast<wavetile::sim::KernelType>(
      type == KERNEL_TYPE_MIX_AIC_1_0 ? KERNEL_TYPE_AIC_ONLY : type);
}

inline uint8_t* GetSysWorkSpacePtr() { return wavetile::sim::system_workspace(); }

/// A variable that the compiler fills in for each core.
template <uint32_t (*Read)()>
struct CoreRegister {
  operator int64_t() const { return Read(); }
};
inline constexpr CoreRegister<wavetile::sim::block_index> block_idx;
inline constexpr CoreRegister<wavetile::sim::block_count> block_num;
inline int64_t get_block_idx() { return block_idx / wavetile::sim::cores_per_block(); }
inline int64_t get_block_num() { return block_num; }
inline int64_t get_subblockdim() { return wavetile::sim::cores_per_block(); }
inline int64_t get_subblockid() { return block_idx % get_subblockdim(); }

}  // namespace simulated_cann

namespace AscendC {
inline namespace simulated {

namespace sim = ::wavetile::sim;

inline constexpr int32_t MIX = 0;
inline constexpr int32_t AIC = 1;
inline constexpr int32_t AIV = 2;

inline int64_t GetBlockIdx() { return sim::block_index(); }
inline int64_t GetBlockNum() { return sim::block_count(); }
inline int64_t GetTaskRatio() { return sim::cores_per_block(); }
inline int64_t GetTaskRation() { return GetTaskRatio(); }
inline int64_t GetSubBlockNum() { return GetTaskRatio(); }
inline int64_t GetSubBlockIdx() { return GetBlockIdx() % GetTaskRatio(); }
using ::GetSysWorkSpacePtr;
inline uint8_t* GetUserWorkspace(uint8_t* workspace, sim::Site site = sim::Site()) {
  return sim::user_workspace(workspace, site);
}
inline void SetSysWorkspace(uint8_t* /*workspace*/) {}
inline void SetSysWorkspaceForce(uint8_t* /*workspace*/) {}
inline void InitSocState() { sim::request::InitSocState{}.execute(); }
inline int64_t GetSystemCycle(sim::Site site = sim::Site()) {
  return sim::request::GetSystemCycle{{"GetSystemCycle", site}}.execute();
}
inline void Trap(sim::Site site = sim::Site()) {
  sim::require(false, "the kernel stops", {"Trap", site});
}

}  // namespace simulated
}  // namespace AscendC
