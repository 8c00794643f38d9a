// One vector core's block of C = activation(A B + bias). Its cube core computes a tile at a time.
#pragma once

#include "activation.h"
#include "lib/matmul_intf.h"

namespace wavetile_ops {

// The check lets a row have more than 65535 elements.
constexpr MatmulConfig ANY_ROW_LENGTH = GetNormalConfig(true);

template <typename T, bool TRANSPOSE_A, bool TRANSPOSE_B>
class MatmulActivationKernel {
 public:
  AscendC::Matmul<AscendC::MatmulType<AscendC::TPosition::GM, CubeFormat::ND, T, TRANSPOSE_A>,
                  AscendC::MatmulType<AscendC::TPosition::GM, CubeFormat::ND, T, TRANSPOSE_B>,
                  AscendC::MatmulType<AscendC::TPosition::VECIN, CubeFormat::ND, float>,
                  AscendC::MatmulType<AscendC::TPosition::GM, CubeFormat::ND, float>,
                  ANY_ROW_LENGTH>
      matmul;

  __aicore__ inline explicit MatmulActivationKernel(const MatmulActivationTilingData& tiling)
      : tiling_(tiling), cube_(tiling.cube) {}

  __aicore__ inline void Init(AscendC::TPipe& pipe, GM_ADDR a, GM_ADDR b, GM_ADDR bias, GM_ADDR c) {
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

    const uint32_t stripBytes = tiling_.stripLength * FLOAT_BYTES;
    pipe.InitBuffer(tileQueue_, 1, static_cast<uint32_t>(cube_.baseM * cube_.baseN) * FLOAT_BYTES);
    pipe.InitBuffer(stripQueue_, 2, stripBytes);
    if (tiling_.sliceDepth < tiling_.depth) pipe.InitBuffer(partialQueue_, 1, stripBytes);
    rowOffsets_ = ReserveOffsets(pipe, static_cast<uint32_t>(cube_.baseN), 1);
    activator_.Init(pipe, tiling_);
  }

  __aicore__ inline void Process() {
    if (block_.columns <= 0) return;  // The odd one of the last pair of vector cores.
    if (tiling_.depth == 0) return ActivateBias();
    for (int64_t k = 0; k < tiling_.depth; k += tiling_.sliceDepth) {
      // The sum so far is read back from C.
      if (k > 0) AscendC::PipeBarrier<PIPE_ALL>();
      const bool isLast = k + tiling_.sliceDepth >= tiling_.depth;
      StartSlice(k);
      for (int64_t round = 0; matmul.template Iterate<true>(); ++round) {
        FloatTile sums = tileQueue_.AllocTensor<float>();
        matmul.template GetTensorC<true>(sums, 0, true);
        PassThrough(tileQueue_, sums);
        const Area tile = TileOf(round);
        Finish(sums, static_cast<uint32_t>(tile.columns), tile, k > 0,
               isLast ? tiling_.activation : NO_ACTIVATION);
        tileQueue_.FreeTensor(sums);
      }
      matmul.End();
    }
  }

 private:
  /// Part of C.
  struct Area {
    int64_t row;
    int64_t column;
    int64_t rows;
    int64_t columns;
  };

  __aicore__ inline void StartSlice(int64_t k) {
    matmul.SetTensorA(
        GlobalAt<T>(a_, TRANSPOSE_A ? k * cube_.M + block_.row : block_.row * cube_.Ka + k),
        TRANSPOSE_A);
    matmul.SetTensorB(
        GlobalAt<T>(b_, TRANSPOSE_B ? block_.column * cube_.Kb + k : k * cube_.N + block_.column),
        TRANSPOSE_B);
    if (cube_.isBias != 0 && k == 0) {
      matmul.SetBias(GlobalAt<float>(bias_, block_.column));
    } else {
      matmul.DisableBias();
    }
    matmul.SetTail(static_cast<int>(block_.rows), static_cast<int>(block_.columns),
                   static_cast<int>(Smaller<int64_t>(tiling_.sliceDepth, tiling_.depth - k)));
  }

  __aicore__ inline int64_t TilesDown() const {
    return DivideUp<int64_t>(block_.rows, cube_.baseM);
  }
  __aicore__ inline int64_t TilesAcross() const {
    return DivideUp<int64_t>(block_.columns, cube_.baseN);
  }

  /// Iterate goes down a band of stepN columns of tiles, row by row, and then down the next band.
  /// With iterateOrder 1, it goes along bands of stepM rows.
  __aicore__ inline Area TileOf(int64_t round) const {
    const bool downwards = cube_.iterateOrder == 0;
    const int64_t step = downwards ? cube_.stepN : cube_.stepM;
    const int64_t bandTiles = step * (downwards ? TilesDown() : TilesAcross());
    const int64_t bandStart = round / bandTiles * step;
    const int64_t bandWidth = Smaller(step, (downwards ? TilesAcross() : TilesDown()) - bandStart);
    const int64_t along = round % bandTiles / bandWidth;
    const int64_t across = bandStart + round % bandTiles % bandWidth;
    const int64_t row = (downwards ? along : across) * cube_.baseM;
    const int64_t column = (downwards ? across : along) * cube_.baseN;
    return {block_.row + row, block_.column + column,
            Smaller<int64_t>(cube_.baseM, block_.rows - row),
            Smaller<int64_t>(cube_.baseN, block_.columns - column)};
  }

  /// With K = 0 the cube has nothing to do, and each row is the bias.
  __aicore__ inline void ActivateBias() {
    for (int64_t round = 0; round < TilesDown() * TilesAcross(); ++round) {
      const Area tile = TileOf(round);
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
  Area block_{};
  InQueue tileQueue_;
  InQueue partialQueue_;
  OutQueue stripQueue_;
  OffsetTile rowOffsets_;
  Activator activator_;
};

}  // namespace wavetile_ops
