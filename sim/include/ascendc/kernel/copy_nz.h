// Copies between ND, which is row-major, and NZ, where a matrix is cut into strips of a few
// columns.
#pragma once

#include "ascendc/kernel/copy.h"

namespace AscendC {
inline namespace simulated {

/// Returns a member of the vendor's struct as its field of so many bits holds it.
#define WAVETILE_SIM_FIELD(member, bits) ::wavetile::sim::narrowed(params.member, bits, #member, at)

/// The strides of strips and of rows in `dst` count data blocks, and the others elements.
struct Nd2NzParams {
  sim::Field ndNum = 0;
  sim::Field nValue = 0;
  sim::Field dValue = 0;
  sim::Field srcNdMatrixStride = 0;
  sim::Field srcDValue = 0;
  sim::Field dstNzC0Stride = 0;
  sim::Field dstNzNStride = 0;
  sim::Field dstNzMatrixStride = 0;
};

/// `srcNdMatrixStride` counts fractals of 16 by 16, `srcNStride` rows, and the others elements.
struct Nz2NdParamsFull {
  sim::Field ndNum = 1;
  sim::Field nValue = 0;
  sim::Field dValue = 0;
  sim::Field srcNdMatrixStride = 1;
  sim::Field srcNStride = 0;
  sim::Field dstDStride = 0;
  sim::Field dstNdMatrixStride = 1;
};

inline sim::request::DataCopyNd2Nz simulated_nd2nz(const sim::Local& dst, const sim::Tensor& src,
                                                   const Nd2NzParams& params,
                                                   const sim::Instruction& at) {
  // A stride that is never taken may wrap.
  const bool has_several = params.ndNum > 1;
  return {.dst = dst,
          .src = src,
          .matrices = WAVETILE_SIM_FIELD(ndNum, 16),
          .rows = WAVETILE_SIM_FIELD(nValue, 16),
          .columns = WAVETILE_SIM_FIELD(dValue, 16),
          .src_matrix_stride = has_several ? WAVETILE_SIM_FIELD(srcNdMatrixStride, 16) : 0,
          .src_row_stride = params.nValue > 1 ? WAVETILE_SIM_FIELD(srcDValue, 16) : 0,
          .dst_matrix_stride = has_several ? WAVETILE_SIM_FIELD(dstNzMatrixStride, 16) : 0,
          .dst_strip_stride = WAVETILE_SIM_FIELD(dstNzC0Stride, 16),
          .dst_row_stride = WAVETILE_SIM_FIELD(dstNzNStride, 16),
          .at = at};
}

// These forms deduce `Params`, so that a short list in braces chooses DataCopyParams.
template <class Params, class Wanted>
using SimulatedOnlyFor = std::enable_if_t<std::is_same_v<Params, Wanted>>;

/// To UB, the library makes a padded copy for each strip, and a strip of floats has 16 columns.
template <class T, class Params, class = SimulatedOnlyFor<Params, Nd2NzParams>>
void DataCopy(const LocalTensor<T>& dst, const GlobalTensor<T>& src, const Params& params,
              sim::Site site = sim::Site()) {
  const sim::Instruction at{"DataCopy", site};
  const sim::request::DataCopyNd2Nz copy =
      simulated_nd2nz(dst.simulated(), src.simulated(), params, at);
  if (copy.dst.memory != sim::Memory::ub) return copy.execute();
  constexpr auto size = static_cast<int64_t>(sizeof(T));
  constexpr int64_t width = std::is_same_v<T, float> ? BLOCK_CUBE : DEFAULT_C0_SIZE / size;
  for (int64_t matrix = 0; matrix < copy.matrices; ++matrix) {
    for (int64_t first = 0; first < copy.columns; first += width) {
      const int64_t taken = std::min(width, copy.columns - first);
      const int64_t offset = matrix * copy.dst_matrix_stride * size +
                             first / width * copy.dst_strip_stride * DEFAULT_C0_SIZE;
      const int64_t blocks = (taken * size + DEFAULT_C0_SIZE - 1) / DEFAULT_C0_SIZE;
      const int64_t dst_gap =
          std::max<int64_t>(copy.dst_row_stride, width * size / DEFAULT_C0_SIZE) - blocks;
      const sim::CopyShape shape{static_cast<uint64_t>(copy.rows),
                                 static_cast<uint64_t>(taken * size),
                                 static_cast<uint64_t>((copy.src_row_stride - taken) * size),
                                 static_cast<uint64_t>(dst_gap * DEFAULT_C0_SIZE)};
      const sim::Padding zeros{
          .has_value = true,
          .right = static_cast<uint64_t>(blocks * DEFAULT_C0_SIZE / size - taken)};
      sim::request::DataCopyFromGm{
          sim::after_bytes(copy.dst, static_cast<uint64_t>(offset)),
          sim::advanced(src.simulated(), matrix * copy.src_matrix_stride + first), shape, zeros, at}
          .execute();
    }
  }
}

template <class T, class Params, class = SimulatedOnlyFor<Params, Nd2NzParams>>
void DataCopy(const LocalTensor<T>& dst, const LocalTensor<T>& src, const Params& params,
              sim::Site site = sim::Site()) {
  simulated_nd2nz(dst.simulated(), src.simulated(), params, {"DataCopy", site}).execute();
}

/// A whole list in braces.
template <class T, template <class> class Source, size_t Count,
          class = std::enable_if_t<Count == 8>>
void DataCopy(const LocalTensor<T>& dst, const Source<T>& src, const sim::Field (&list)[Count],
              sim::Site site = sim::Site()) {
  DataCopy(dst, src,
           Nd2NzParams{list[0], list[1], list[2], list[3], list[4], list[5], list[6], list[7]},
           site);
}

/// The library makes a padded copy for each strip of 16 columns.
template <class T, class Params, class = SimulatedOnlyFor<Params, Nz2NdParamsFull>>
void DataCopy(const GlobalTensor<T>& dst, const LocalTensor<T>& src, const Params& params,
              sim::Site site = sim::Site()) {
  const sim::Instruction at{"DataCopy", site};
  simulated_require_ub(src.simulated(), at);
  const int64_t columns = WAVETILE_SIM_FIELD(dValue, 16);
  const auto bytes = [](int64_t elements) { return static_cast<uint64_t>(elements) * sizeof(T); };
  for (int64_t matrix = 0; matrix < WAVETILE_SIM_FIELD(ndNum, 16); ++matrix) {
    for (int64_t first = 0; first < columns; first += BLOCK_CUBE) {
      const int64_t taken = std::min<int64_t>(BLOCK_CUBE, columns - first);
      const int64_t from = matrix * params.srcNdMatrixStride * CUBE_MAX_SIZE +
                           first * WAVETILE_SIM_FIELD(srcNStride, 16);
      const sim::CopyShape shape{static_cast<uint64_t>(WAVETILE_SIM_FIELD(nValue, 16)),
                                 bytes(taken), 0,
                                 bytes(WAVETILE_SIM_FIELD(dstDStride, 16) - taken)};
      sim::request::DataCopyToGm{
          sim::advanced(dst.simulated(), matrix * params.dstNdMatrixStride + first),
          sim::after_bytes(src.simulated(), bytes(from)), shape, at}
          .execute();
    }
  }
}

template <class T, size_t Count, class = std::enable_if_t<Count == 7>>
void DataCopy(const GlobalTensor<T>& dst, const LocalTensor<T>& src,
              const sim::Field (&list)[Count], sim::Site site = sim::Site()) {
  DataCopy(dst, src, Nz2NdParamsFull{list[0], list[1], list[2], list[3], list[4], list[5], list[6]},
           site);
}

}  // namespace simulated
}  // namespace AscendC
