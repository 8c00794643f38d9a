// One vector core's block of C = activation(A B + bias). Its cube core works ahead, a line of tiles
// at a time, while the vector core activates those that are ready.
#pragma once

#include "activation.h"
#include "lib/matmul_intf.h"

namespace wavetile_ops {

/// MDL copies several blocks to L1 at once, and the unit flag starts a tile while the last leaves
/// L0C.
__aicore__ constexpr MatmulConfig FastestConfig() {
  MatmulConfig config = GetMDLConfig(true);  // The check lets a row have more than 65535 elements.
  config.enUnitFlag = true;
  return config;
}
constexpr MatmulConfig CUBE_CONFIG = FastestConfig();

template <typename T, bool TRANSPOSE_A, bool TRANSPOSE_B>
class MatmulActivationKernel {
 public:
  AscendC::Matmul<AscendC::MatmulType<AscendC::TPosition::GM, CubeFormat::ND, T, TRANSPOSE_A>,
                  AscendC::MatmulType<AscendC::TPosition::GM, CubeFormat::ND, T, TRANSPOSE_B>,
                  AscendC::MatmulType<AscendC::TPosition::VECIN, CubeFormat::ND, float>,
                  AscendC::MatmulType<AscendC::TPosition::GM, CubeFormat::ND, float>, CUBE_CONFIG>
      matmul;

  __aicore__ inline explicit MatmulActivationKernel(const MatmulActivationTilingData& tiling)
      : tiling_(tiling), cube_(tiling.cube) {}

  __aicore__ inline void Init(AscendC::TPipe& pipe, GM_ADDR a, GM_ADDR b, GM_ADDR bias, GM_ADDR c,
                              GM_ADDR workspace) {
    a_ = a;
    b_ = b;
    bias_ = bias;
    c_ = c;
    // The tiler's shares need not be aligned, and can reach beyond the matrix.
    const auto coresDown = DivideUp<int64_t>(cube_.M, cube_.singleCoreM);
    block_.row = AscendC::GetBlockIdx() % coresDown * cube_.singleCoreM;
    block_.column = AscendC::GetBlockIdx() / coresDown * cube_.singleCoreN;
    block_.rows = Smaller<int64_t>(cube_.singleCoreM, cube_.M - block_.row);
    block_.columns = Smaller<int64_t>(cube_.singleCoreN, cube_.N - block_.column);

    if (block_.columns <= 0) return;  // The odd one of the last pair of vector cores.

    const auto tileFloats = static_cast<uint32_t>(cube_.baseM * cube_.baseN);
    // With its length, which the vendor's CPU debugging requires of this tensor.
    const uint32_t lineFloats = tiling_.lineTiles * tileFloats;
    workspace_.SetGlobalBuffer(
        reinterpret_cast<__gm__ float*>(workspace) + AscendC::GetBlockIdx() * lineFloats,
        lineFloats);
    const uint32_t stripBytes = tiling_.stripLength * FLOAT_BYTES;
    pipe.InitBuffer(tileQueue_, 1, tileFloats * FLOAT_BYTES);
    pipe.InitBuffer(stripQueue_, 2, stripBytes);
    if (tiling_.sliceDepth < tiling_.depth) pipe.InitBuffer(partialQueue_, 1, stripBytes);
    rowOffsets_ = ReserveOffsets(pipe, static_cast<uint32_t>(cube_.baseN), 1);
    activator_.Init(pipe, tiling_);
  }

  __aicore__ inline void Process() {
    if (block_.columns <= 0) return;
    // In a single row or column, the order of the tiles does not depend on the tiler's steps.
    const bool goesDown = DivideUp<int64_t>(block_.rows, cube_.baseM) >=
                          DivideUp<int64_t>(block_.columns, cube_.baseN);
    const int64_t lineRows = (goesDown ? tiling_.lineTiles : 1) * int64_t{cube_.baseM};
    const int64_t lineColumns = (goesDown ? 1 : tiling_.lineTiles) * int64_t{cube_.baseN};
    for (int64_t i = 0; i < block_.CountParts(lineRows, lineColumns); ++i) {
      const Area line = block_.Part(i, lineRows, lineColumns);
      if (tiling_.depth == 0) {
        ActivateBias(line);
        continue;
      }
      // Backwards, so that the activation has a whole slice's time to hide in.
      for (auto slice = DivideUp<int64_t>(tiling_.depth, tiling_.sliceDepth); slice-- > 0;)
        AddSlice(line, slice * tiling_.sliceDepth);
    }
  }

 private:
  /// Part of C.
  struct Area {
    __aicore__ inline int64_t CountParts(int64_t partRows, int64_t partColumns) const {
      return DivideUp(rows, partRows) * DivideUp(columns, partColumns);
    }

    __aicore__ inline Area Part(int64_t index, int64_t partRows, int64_t partColumns) const {
      const int64_t down = index % DivideUp(rows, partRows) * partRows;
      const int64_t across = index / DivideUp(rows, partRows) * partColumns;
      return {row + down, column + across, Smaller(partRows, rows - down),
              Smaller(partColumns, columns - across)};
    }

    int64_t row;
    int64_t column;
    int64_t rows;
    int64_t columns;
  };

  __aicore__ inline void AddSlice(const Area& line, int64_t k) {
    const bool isFirst = k + tiling_.sliceDepth >= tiling_.depth;
    // The sum so far is read back from C.
    if (!isFirst) AscendC::PipeBarrier<PIPE_ALL>();
    SetOperands(line, k, isFirst);
    // A synchronous Iterate would keep the cube core idle while each tile is activated.
    matmul.template Iterate<false>();
    for (int64_t i = 0; i < line.CountParts(cube_.baseM, cube_.baseN); ++i) {
      FloatTile sums = tileQueue_.AllocTensor<float>();
      matmul.template GetTensorC<false>(sums, 0, true);
      PassThrough(tileQueue_, sums);
      const Area tile = line.Part(i, cube_.baseM, cube_.baseN);
      Finish(sums, static_cast<uint32_t>(tile.columns), tile, !isFirst,
             k == 0 ? tiling_.activation : NO_ACTIVATION);
      tileQueue_.FreeTensor(sums);
    }
    matmul.End();
  }

  __aicore__ inline void SetOperands(const Area& line, int64_t k, bool addsBias) {
    matmul.SetWorkspace(workspace_);
    matmul.SetTensorA(
        GlobalAt<T>(a_, TRANSPOSE_A ? k * cube_.M + line.row : line.row * cube_.Ka + k),
        TRANSPOSE_A);
    matmul.SetTensorB(
        GlobalAt<T>(b_, TRANSPOSE_B ? line.column * cube_.Kb + k : k * cube_.N + line.column),
        TRANSPOSE_B);
    if (cube_.isBias != 0 && addsBias) {
      matmul.SetBias(GlobalAt<float>(bias_, line.column));
    } else {
      matmul.DisableBias();
    }
    matmul.SetTail(static_cast<int>(line.rows), static_cast<int>(line.columns),
                   static_cast<int>(Smaller<int64_t>(tiling_.sliceDepth, tiling_.depth - k)));
  }

  /// With K = 0 the cube has nothing to do, and each row is the bias.
  __aicore__ inline void ActivateBias(const Area& line) {
    for (int64_t i = 0; i < line.CountParts(cube_.baseM, cube_.baseN); ++i) {
      const Area tile = line.Part(i, cube_.baseM, cube_.baseN);
      const auto columns = static_cast<uint32_t>(tile.columns);
      const uint32_t pitch = RoundUp(columns, BLOCK_FLOATS);
      FloatTile sums = tileQueue_.AllocTensor<float>();
      for (uint32_t row = 0; row < tile.rows; ++row) {
        if (cube_.isBias != 0) {
          Load(sums[row * pitch], GlobalAt<float>(bias_, tile.column), OneRow(columns));
        } else {
          AscendC::Duplicate(sums[row * pitch], 0.0F, static_cast<int32_t>(columns));
        }
      }
      PassThrough(tileQueue_, sums);
      Finish(sums, pitch, tile, false, tiling_.activation);
      tileQueue_.FreeTensor(sums);
    }
  }

  /// Activates a tile and copies it out, in strips, so that the two overlap and so that a tile as
  /// large as L0C leaves room in UB.
  __aicore__ inline void Finish(const FloatTile& sums, uint32_t sumsPitch, const Area& tile,
                                bool addsToC, uint32_t activation) {
    const auto rows = static_cast<uint32_t>(tile.rows);
    const auto columns = static_cast<uint32_t>(tile.columns);
    const uint32_t pitch = RoundUp(columns, BLOCK_FLOATS);
    const uint32_t stripRows = tiling_.stripLength / pitch;
    for (uint32_t row = 0; row < rows; row += stripRows) {
      const Window window{Smaller(stripRows, rows - row), columns, cube_.N, pitch};
      const auto count = static_cast<int32_t>(window.rows * pitch);
      const AscendC::GlobalTensor<float> c =
          GlobalAt<float>(c_, (tile.row + row) * cube_.N + tile.column);
      FloatTile strip = stripQueue_.AllocTensor<float>();
      FloatTile x = strip;
      if (sumsPitch == pitch) {
        x = sums[row * pitch];
      } else {
        // A tail tile comes packed at its own width, so its rows do not start on blocks.
        for (uint32_t i = 0; i < window.rows; ++i) {
          AscendC::Gather(strip[i * pitch], sums, rowOffsets_, (row + i) * sumsPitch * FLOAT_BYTES,
                          columns);
        }
      }
      if (addsToC) {
        FloatTile partial = partialQueue_.AllocTensor<float>();
        Load(partial, c, window);
        PassThrough(partialQueue_, partial);
        AscendC::Add(strip, x, partial, count);
        partialQueue_.FreeTensor(partial);
        x = strip;
      }
      activator_.Apply(activation, strip, x, count);
      PassThrough(stripQueue_, strip);
      Store(c, strip, window);
      stripQueue_.FreeTensor(strip);
    }
  }

  const MatmulActivationTilingData& tiling_;
  const AscendC::tiling::TCubeTiling& cube_;
  GM_ADDR a_ = nullptr;
  GM_ADDR b_ = nullptr;
  GM_ADDR bias_ = nullptr;
  GM_ADDR c_ = nullptr;
  AscendC::GlobalTensor<float> workspace_;
  Area block_{};
  InQueue tileQueue_;
  InQueue partialQueue_;
  OutQueue stripQueue_;
  OffsetTile rowOffsets_;
  Activator activator_;
};

}  // namespace wavetile_ops
