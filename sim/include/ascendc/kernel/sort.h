// Sorting, from the highest score down. A sorted record is 8 bytes: a score, and then its index.
#pragma once

#include "ascendc/kernel/vector.h"

namespace AscendC {
inline namespace simulated {

/// The scores that one repeat sorts.
inline constexpr int64_t simulated_sort_run = 32;

template <class T>
constexpr uint32_t GetSortLen(uint32_t records) {
  return records * (8 / uint32_t{sizeof(T)});
}
template <class T>
constexpr uint32_t GetSortOffset(uint32_t records) {
  return GetSortLen<T>(records);
}

template <class T>
void Sort32(const LocalTensor<T>& dst, const LocalTensor<T>& scores,
            const LocalTensor<uint32_t>& indices, int32_t repeatTime,
            sim::Site site = sim::Site()) {
  sim::request::Sort{dst.simulated(),     scores.simulated(),
                     indices.simulated(), repeatTime * simulated_sort_run,
                     simulated_sort_run,  {"Sort32", site}}
      .execute();
}

/// Atlas A2 sorts scores as they are, so `concat` becomes `src` itself.
template <class T>
void Concat(LocalTensor<T>& concat, const LocalTensor<T>& src, const LocalTensor<T>& /*scratch*/,
            int32_t /*repeatTime*/) {
  concat = src;
}

template <class T, bool IsFullSort>
void Sort(const LocalTensor<T>& dst, const LocalTensor<T>& scores,
          const LocalTensor<uint32_t>& indices, const LocalTensor<T>& /*scratch*/,
          int32_t repeatTime, sim::Site site = sim::Site()) {
  const int64_t count = repeatTime * simulated_sort_run;
  sim::request::Sort{dst.simulated(),
                     scores.simulated(),
                     indices.simulated(),
                     count,
                     IsFullSort ? count : simulated_sort_run,
                     {"Sort", site}}
      .execute();
}

template <class T>
void Extract(const LocalTensor<T>& scores, const LocalTensor<uint32_t>& indices,
             const LocalTensor<T>& sorted, int32_t repeatTime, sim::Site site = sim::Site()) {
  sim::request::Extract{scores.simulated(),
                        indices.simulated(),
                        sorted.simulated(),
                        repeatTime * simulated_sort_run,
                        {"Extract", site}}
      .execute();
}

template <class T>
struct MrgSortSrcList {
  MrgSortSrcList() = default;
  MrgSortSrcList(const LocalTensor<T>& first, const LocalTensor<T>& second,
                 const LocalTensor<T>& third, const LocalTensor<T>& fourth)
      : src1(first), src2(second), src3(third), src4(fourth) {}

  LocalTensor<T> src1;
  LocalTensor<T> src2;
  LocalTensor<T> src3;
  LocalTensor<T> src4;
};

struct MrgSort4Info {
  MrgSort4Info() = default;
  MrgSort4Info(const uint16_t* lengths, bool stopsAtFirstEnd, uint16_t lists, sim::Field repeats)
      : elementLengths{lengths[0], lengths[1], lengths[2], lengths[3]},
        ifExhaustedSuspension(stopsAtFirstEnd),
        validBit(lists),
        repeatTimes(repeats) {}

  uint16_t elementLengths[MRG_SORT_ELEMENT_LEN] = {};
  bool ifExhaustedSuspension = false;
  uint16_t validBit = 0;  ///< A bit for each list that takes part.
  sim::Field repeatTimes = 1;
};

template <class T>
void MrgSort(const LocalTensor<T>& dst, const MrgSortSrcList<T>& src, const MrgSort4Info& params,
             sim::Site site = sim::Site()) {
  const sim::Instruction at{"MrgSort", site};
  const uint16_t lists = params.validBit;
  sim::require(lists == 3 || lists == 7 || lists == 15, "out of range: validBit must be 3, 7 or 15",
               at);
  sim::MrgSortCounts lengths{};
  std::copy_n(params.elementLengths, std::popcount(lists), lengths.begin());
  sim::request::MrgSort{
      dst.simulated(),
      {src.src1.simulated(), src.src2.simulated(), src.src3.simulated(), src.src4.simulated()},
      lengths,
      params.ifExhaustedSuspension,
      sim::narrowed(params.repeatTimes, 8, "repeatTimes", at),
      at}
      .execute();
}

template <class T, bool StopsAtFirstEnd = false>
void MrgSort(const LocalTensor<T>& dst, const MrgSortSrcList<T>& src, const uint16_t* lengths,
             uint32_t* taken, uint16_t validBit, int32_t repeatTime, sim::Site site = sim::Site()) {
  MrgSort(dst, src, {lengths, StopsAtFirstEnd, validBit, repeatTime}, site);
  if (StopsAtFirstEnd) std::ranges::copy(sim::request::GetMrgSortResult{}.execute(), taken);
}

inline void GetMrgSortResult(uint16_t& first, uint16_t& second, uint16_t& third, uint16_t& fourth) {
  const auto taken = [](size_t list) {
    return static_cast<uint16_t>(sim::request::GetMrgSortResult{}.execute()[list]);
  };
  std::tie(first, second, third, fourth) = std::tuple(taken(0), taken(1), taken(2), taken(3));
}

}  // namespace simulated
}  // namespace AscendC
