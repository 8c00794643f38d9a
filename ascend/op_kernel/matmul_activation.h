// One vector core's part of C = activation(A B + bias). Its cube core works ahead, a panel of tiles
// at a time, while the vector core activates those that are ready.
#pragma once

#include "activation.h"
#include "matmul_parts.h"

namespace wavetile_ops {

template <typename T, bool TRANSPOSE_A, bool TRANSPOSE_B>
class MatmulActivationKernel {
  using Inputs = MatmulOperands<T, TRANSPOSE_A, TRANSPOSE_B>;

 public:
  typename Inputs::template Product<AscendC::TPosition::VECIN, float> matmul;

  __aicore__ inline explicit MatmulActivationKernel(const MatmulActivationTilingData& tiling)
      : tiling_(tiling), cube_(tiling.cube) {}

  __aicore__ inline void Init(AscendC::TPipe& pipe, const Inputs& inputs, GM_ADDR c,
                              GM_ADDR workspace) {
    inputs_ = inputs;
    c_ = c;
    const bool isSliced = tiling_.sliceDepth < tiling_.depth;
    const uint32_t panelFloats = tiling_.panelRows * tiling_.panelColumns;
    const int64_t start = AscendC::GetBlockIdx() * (isSliced ? 2 : 1) * panelFloats;
    // The length is given since the vendor's CPU debugging requires it of this tensor.
    tiles_.SetGlobalBuffer(reinterpret_cast<__gm__ float*>(workspace) + start, panelFloats);
    if (isSliced) partialSums_ = GlobalAt<float>(workspace, start + panelFloats);

    const uint32_t stripBytes = tiling_.stripLength * FLOAT_BYTES;
    pipe.InitBuffer(accumulatorQueue_, 2, stripBytes);
    if (isSliced) pipe.InitBuffer(partialQueue_, 2, stripBytes);
    pipe.InitBuffer(resultQueue_, 2, stripBytes);
    activator_.Init(pipe, tiling_);
  }

  __aicore__ inline void Process() {
    const int64_t core = AscendC::GetBlockIdx();
    const Area share = ShareOf(cube_, core / VECTORS_PER_CUBE);
    const int64_t panels = share.CountParts(tiling_.panelRows, tiling_.panelColumns);
    for (int64_t i = core % VECTORS_PER_CUBE; i < panels; i += VECTORS_PER_CUBE) {
      const Area panel = share.Part(i, tiling_.panelRows, tiling_.panelColumns);
      if (tiling_.depth == 0) {
        for (int64_t j = 0; j < panel.CountParts(cube_.baseM, cube_.baseN); ++j)
          RunEpilogue({{}, panel.Part(j, cube_.baseM, cube_.baseN), j, true, true});
      }
      // The slices go from the end of K, so that the last is a whole one, and the activation
      // overlaps with it.
      for (int64_t end = tiling_.depth; end > 0;) {
        const int64_t k = (end - 1) / tiling_.sliceDepth * tiling_.sliceDepth;
        AddSlice(panel, k, end - k);
        end = k;
      }
    }
  }

 private:
  /// One tile's accumulators over one slice of K.
  struct Slice {
    AscendC::GlobalTensor<float> accumulators;  ///< Packed at the tile's own width.
    Area tile;
    int64_t index;  ///< The tile's index in its panel.
    bool isFirst;
    bool isLast;
  };

  __aicore__ inline void AddSlice(const Area& panel, int64_t k, int64_t depth) {
    const bool isFirst = k + depth == tiling_.depth;
    // The partial sums are read back from the workspace, so their stores must have finished.
    if (!isFirst) AscendC::PipeBarrier<PIPE_ALL>();
    matmul.SetWorkspace(tiles_);
    inputs_.SetOperands(matmul, cube_, panel, k, depth);
    // A synchronous Iterate would keep the cube core idle while each tile is activated.
    matmul.template Iterate<false>();
    for (int64_t i = 0; i < panel.CountParts(cube_.baseM, cube_.baseN); ++i) {
      RunEpilogue({matmul.template GetTensorC<false>(0, true),
                   panel.Part(i, cube_.baseM, cube_.baseN), i, isFirst, k == 0});
    }
    matmul.End();
  }

  /// Takes a tile through UB in strips of rows, so that copying in, activating and copying out
  /// overlap.
  __aicore__ inline void RunEpilogue(const Slice& slice) {
    const auto rows = static_cast<uint32_t>(slice.tile.rows);
    const auto columns = static_cast<uint32_t>(slice.tile.columns);
    // A row starts on a block, both before and after it is rounded.
    const uint32_t pitch = RoundUp(columns, BLOCK_BYTES / tiling_.resultBytes);
    const uint32_t stripRows = tiling_.stripLength / pitch;
    for (uint32_t row = 0; row < rows; row += stripRows)
      RunEpilogueOnStrip(slice, row, {Smaller(stripRows, rows - row), columns, columns, pitch});
  }

  __aicore__ inline void RunEpilogueOnStrip(const Slice& slice, uint32_t row,
                                            const Window& packed) {
    const auto count = static_cast<int32_t>(packed.rows * packed.ubPitch);
    const auto partialOffset =
        static_cast<uint64_t>(slice.index * cube_.baseM * cube_.baseN + row * packed.columns);
    FloatTile accumulators = LoadAccumulators(slice, row, packed);
    if (!slice.isFirst) {
      FloatTile partial = partialQueue_.AllocTensor<float>();
      Load(partial, partialSums_[partialOffset], packed);
      EnQueDeQue(partialQueue_, partial);
      AscendC::Add(accumulators, accumulators, partial, count);
      VectorBarrier();
      partialQueue_.FreeTensor(partial);
    }

    FloatTile result = resultQueue_.AllocTensor<float>();
    const bool rounds = slice.isLast && tiling_.resultBytes < FLOAT_BYTES;
    activator_.Apply(slice.isLast ? tiling_.activation : NO_ACTIVATION,
                     rounds ? accumulators : result, accumulators, count);
    if constexpr (sizeof(T) < FLOAT_BYTES) {
      if (rounds) {
        AscendC::Cast(result.ReinterpretCast<T>(), accumulators, AscendC::RoundMode::CAST_RINT,
                      packed.rows * packed.ubPitch);
        VectorBarrier();
      }
    }
    accumulatorQueue_.FreeTensor(accumulators);
    EnQueDeQue(resultQueue_, result);

    const int64_t offset = (slice.tile.row + row) * cube_.N + slice.tile.column;
    const Window inC{packed.rows, packed.columns, cube_.N, packed.ubPitch};
    if (!slice.isLast) {
      Store(partialSums_[partialOffset], result, packed);
    } else if (rounds) {
      Store(GlobalAt<T>(c_, offset), result.ReinterpretCast<T>(), inC);
    } else {
      Store(GlobalAt<float>(c_, offset), result, inC);
    }
    resultQueue_.FreeTensor(result);
  }

  /// With K = 0 the cube has nothing to do, and each row is the bias.
  __aicore__ inline FloatTile LoadAccumulators(const Slice& slice, uint32_t row,
                                               const Window& packed) {
    FloatTile accumulators = accumulatorQueue_.AllocTensor<float>();
    if (tiling_.depth > 0) {
      Load(accumulators, slice.accumulators[row * packed.columns], packed);
    } else if (cube_.isBias != 0) {
      for (uint32_t i = 0; i < packed.rows; ++i) {
        Load(accumulators[i * packed.ubPitch], GlobalAt<float>(inputs_.bias, slice.tile.column),
             OneRow(packed.columns));
      }
    } else {
      AscendC::Duplicate(accumulators, 0.0F, static_cast<int32_t>(packed.rows * packed.ubPitch));
      VectorBarrier();  // This queue waits only for copies.
    }
    EnQueDeQue(accumulatorQueue_, accumulators);
    return accumulators;
  }

  const MatmulActivationTilingData& tiling_;
  const AscendC::tiling::TCubeTiling& cube_;
  Inputs inputs_{};
  GM_ADDR c_ = nullptr;
  AscendC::GlobalTensor<float> tiles_;
  AscendC::GlobalTensor<float> partialSums_;
  InQueue accumulatorQueue_;
  InQueue partialQueue_;
  OutQueue resultQueue_;
  Activator activator_;
};

}  // namespace wavetile_ops
