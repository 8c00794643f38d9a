// The requests that only a cube core carries out. wavetile/sim/requests.h says what a request is.
//
// Matrices go from GM to L1, from there to L0A and L0B, and are multiplied into L0C. In those
// memories a matrix is cut into fractals of 16 rows, each row one data block.
#pragma once

#include <variant>

#include "wavetile/sim/requests.h"

namespace wavetile::sim {

using Tensor = std::variant<Global, Local>;

/// Whether Mmad first rounds float factors to HF32, and which way a tie then goes.
struct Hf32 {
  bool is_on = false;
  bool ties_go_to_zero = false;
};

/// The image that LoadData3D reads. Its padding is on the left, the right, the top and the bottom.
struct FeatureMap {
  std::int64_t height = 0;
  std::int64_t width = 0;
  std::array<std::int64_t, 4> padding{};
};

/// Several matrices that one Fixpipe turns from NZ into ND.
struct NdMatrices {
  std::int64_t count = 1;
  std::int64_t src_stride = 0;  ///< In fractals of sums.
  std::int64_t dst_stride = 0;  ///< In elements.
};

/// What Fixpipe makes of the sums. The last three scale them by a code.
enum class Conversion : std::uint8_t {
  none,
  float_to_half,
  float_to_bfloat16,
  int32_to_half,
  float_to_byte,
  int32_to_byte
};

/// What the vendor's setters leave for later instructions.
struct CubeRegisters {
  /// LoadData3D takes so many pieces of the unfolded image, `stride` fractals apart.
  struct Repeat {
    std::int64_t stride = 0;
    std::int64_t times = 1;
    bool goes_along_k = false;
  };

  std::array<FeatureMap, 2> feature_maps{};  ///< The left one and the right one.
  std::uint64_t padding_value = 0;           ///< One element's bytes.
  std::uint64_t l1_boundary = 0;  ///< Unless it is 0, LoadData3D wraps to the start of L1 there.
  Repeat repeat;
  Hf32 hf32;
  std::optional<NdMatrices> nd_matrices;
  std::optional<std::uint64_t> scalar_code;
  std::optional<Local> vector_codes;
};
CubeRegisters& cube_registers();

namespace request {

/// Copies row-major matrices to L1, as strips that are one data block wide. A row's last block is
/// filled with zeros.
struct DataCopyNd2Nz {
  Local dst;
  Tensor src;
  std::int64_t matrices;
  std::int64_t rows;
  std::int64_t columns;
  std::int64_t src_matrix_stride;  ///< These three count elements.
  std::int64_t src_row_stride;
  std::int64_t dst_matrix_stride;
  std::int64_t dst_strip_stride;  ///< These two count data blocks.
  std::int64_t dst_row_stride;
  Instruction at;
  void execute() const;
};
/// Copies from UB to L1, which a vector core asks of the cube core that serves its Matmul.
struct DataCopyUbToL1 {
  Local dst;
  Local src;
  CopyShape shape;
  Instruction at;
  void execute() const;
};
/// Copies a bias, which may widen from half to float, or else Fixpipe's codes.
struct DataCopyFromL1 {
  Local dst;
  Local src;
  CopyShape shape;  ///< Its blocks' length is as they are in L1.
  Instruction at;
  void execute() const;
};
/// Fills blocks of L1, L0A or L0B with one element. Also serves InitConstValue.
struct FillCubeMemory {
  Local dst;
  const void* value;
  std::int64_t repeats;
  std::int64_t blocks;  ///< These two count data blocks in L1, and otherwise fractals.
  std::int64_t gap;
  Instruction at;
  void execute() const;
};

/// Moves whole fractals. Also serves LoadDataWithTranspose.
struct LoadData {
  /// A square is the fewest fractals that make one, and the source is then counted in squares.
  enum class Transpose : std::uint8_t { none, fractals, squares };

  Local dst;
  Tensor src;
  std::int64_t first;
  std::int64_t repeats;
  std::int64_t src_stride;  ///< Negative if the repeats go backwards.
  std::int64_t dst_gap;     ///< From the end of one repeat's first fractal to the next one's start.
  Transpose transpose;
  std::int64_t dst_fractal_gap;  ///< Between the fractals of a square.
  Instruction at;
  void execute() const;
};
/// Loads a B that keeps two of each four terms, with two bits of `index` for each.
struct LoadDataWithSparse {
  Local dst;
  Local src;
  Local index;
  std::int64_t first;
  std::int64_t repeats;
  Instruction at;
  void execute() const;
};
/// Unfolds a feature map in L1 into a matrix with a row for each place of a filter (im2col), and
/// loads part of that. With a filter of 1 by 1, it loads any part of an NZ matrix.
struct LoadData3D {
  struct Axis {
    std::int64_t filter;
    std::int64_t stride;
    std::int64_t dilation;
  };

  Local dst;
  Local src;
  bool uses_right_map;
  std::int64_t channels;
  Axis down;
  Axis across;
  std::int64_t first_row;
  std::int64_t rows;
  std::int64_t first_column;
  std::int64_t columns;
  bool transposes;  ///< A load to L0B always does.
  Instruction at;
  void execute() const;
};

/// Adds A times B to C. Also serves MmadWithSparse.
struct Mmad {
  enum class Start : std::uint8_t { zero, bias, sums };

  Local c;
  Local a;
  Local b;
  const Local* bias;  ///< Null means the start of the bias table.
  std::int64_t m;
  std::int64_t n;
  std::int64_t k;
  Start start;
  int unit_flag;
  bool pads_k_to_16;  ///< The vendor's kDirectionAlign.
  bool is_sparse;
  Instruction at;
  void execute() const;
};

/// Takes sums from L0C to GM or L1. Also serves the DataCopy from L0C.
struct Fixpipe {
  /// One code for all the sums, or a tensor with one for each column.
  using Codes = std::variant<std::monostate, std::uint64_t, Local>;

  Tensor dst;
  Local src;
  std::int64_t m;
  std::int64_t n;
  std::int64_t src_stride;  ///< Between strips, in rows of 16 sums.
  std::int64_t dst_stride;  ///< Between rows in elements, or else between strips in data blocks.
  bool is_nd;
  std::optional<NdMatrices> matrices;  ///< `nullopt` if nothing has set them.
  Conversion conversion;
  Codes codes;
  bool has_relu;
  bool splits_channels;  ///< An NZ result of floats has strips of 8 columns, not 16.
  int unit_flag;
  Instruction at;
  void execute() const;
};
struct ClearUnitFlags {
  void execute() const;
};

}  // namespace request

/// Returns the part of the tensor that starts at its element `index`.
inline Tensor advanced(const Tensor& tensor, std::int64_t index) {
  if (const auto* global = std::get_if<Global>(&tensor)) return advanced(*global, index);
  const auto& local = std::get<Local>(tensor);
  return after_bytes(local, static_cast<std::uint64_t>(index) * size_of(local.type));
}

inline Type type_of(const Tensor& tensor) {
  return std::visit([](const auto& either) { return either.type; }, tensor);
}

}  // namespace wavetile::sim
