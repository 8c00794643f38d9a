// Our own kernels for the vendor's published vector configurations, and the yardsticks.
#pragma once

#include "op_kernel/kernel_basics.h"

namespace wavetile::bench {

using namespace AscendC;
using namespace wavetile_ops;

struct AddStyle {
  uint32_t tile;
  uint32_t buffers = 1;
  bool bypasses_l2 = false;
  bool is_scalar = false;
};

/// Calls `visit(start, count)` on this core's tiles. The cores' shares start on 512 bytes.
template <class Visit>
void for_each_tile(int64_t length, uint32_t tile, const Visit& visit) {
  const auto share = RoundUp<int64_t>(DivideUp(length, GetBlockNum()), 256);
  const int64_t end = Smaller(length, (GetBlockIdx() + 1) * share);
  for (int64_t start = GetBlockIdx() * share; start < end; start += tile)
    visit(start, static_cast<uint32_t>(Smaller<int64_t>(tile, end - start)));
}

/// It uses flags and tensors at fixed addresses, since six tiles of 32 KiB are more than a TPipe
/// may have. A tile whose bytes are a multiple of 512 puts x and y in the same bank groups.
inline void add(GM_ADDR x, GM_ADDR y, GM_ADDR z, int64_t length, const AddStyle& style) {
  GlobalTensor<half> sources[] = {GlobalAt<half>(x), GlobalAt<half>(y)};
  for (GlobalTensor<half>& source : sources) {
    if (style.bypasses_l2) source.SetL2CacheHint(CacheMode::CACHE_MODE_DISABLE);
  }
  const auto buffers = static_cast<int32_t>(style.buffers);
  for (int32_t id = 0; id < buffers; ++id) {
    SetFlag<HardEvent::V_MTE2>(id);
    SetFlag<HardEvent::MTE3_V>(id);
  }
  int32_t id = 0;
  for_each_tile(length, style.tile, [&](int64_t start, uint32_t count) {
    const auto tile = [&](uint32_t operand) {
      return LocalTensor<half>(TPosition::VECCALC, (3 * id + operand) * style.tile * 2, style.tile);
    };
    WaitFlag<HardEvent::V_MTE2>(id);
    for (const uint32_t i : {0U, 1U}) Load(tile(i), sources[i][start], OneRow(count));
    SetFlag<HardEvent::MTE2_V>(id);
    WaitFlag<HardEvent::MTE2_V>(id);
    WaitFlag<HardEvent::MTE3_V>(id);
    if (style.is_scalar) {
      const LocalTensor<half> tiles[] = {tile(0), tile(1), tile(2)};
      for (uint32_t i = 0; i < count; ++i)
        tiles[2].SetValue(i, tiles[0].GetValue(i) + tiles[1].GetValue(i));
    } else {
      Add(tile(2), tile(0), tile(1), static_cast<int32_t>(count));
    }
    SetFlag<HardEvent::V_MTE2>(id);
    SetFlag<HardEvent::V_MTE3>(id);
    WaitFlag<HardEvent::V_MTE3>(id);
    Store(GlobalAt<half>(z, start), tile(2), OneRow(count));
    SetFlag<HardEvent::MTE3_V>(id);
    if (++id == buffers) id = 0;
  });
  for (id = 0; id < buffers; ++id) {
    WaitFlag<HardEvent::V_MTE2>(id);
    WaitFlag<HardEvent::MTE3_V>(id);
  }
}

/// Reads some columns of this core's rows of a matrix into UB, a tile at a time.
inline void read_tiles(const GlobalTensor<half>& matrix, int64_t rows, int64_t columns,
                       const Window& tile) {
  constexpr uint32_t room = 65536;
  const LocalTensor<half> ub(TPosition::VECIN, 0, room);
  const int64_t share = rows / GetBlockNum();
  uint32_t used = 0;
  for (int64_t row = GetBlockIdx() * share; row < (GetBlockIdx() + 1) * share; row += tile.rows) {
    for (int64_t column = 0; column < columns; column += tile.columns) {
      Window window = tile;
      window.columns = static_cast<uint32_t>(Smaller<int64_t>(tile.columns, columns - column));
      Load(ub[used], matrix[row * tile.gmPitch + column], window);
      used = (used + tile.rows * tile.columns) % room;
      if (used == 0) PipeBarrier<PIPE_MTE2>();
    }
  }
  PipeBarrier<PIPE_MTE2>();
}

/// The tanh approximation, as x / (1 + exp(-1.596 (x + 0.0447 x^3))).
inline void gelu(const FloatTile& y, const FloatTile& x, int32_t count) {
  Mul(y, x, x, count);
  Muls(y, y, -1.595769F * 0.044715F, count);
  Adds(y, y, -1.595769F, count);
  Mul(y, y, x, count);
  Exp(y, y, count);
  Adds(y, y, 1.0F, count);
  Div(y, x, y, count);
}

/// A double-buffered pass over floats, with `compute(result, x, count)` on each tile.
template <class Compute>
void map_floats(TPipe& pipe, GM_ADDR source, GM_ADDR destination, int64_t length, uint32_t tile,
                const Compute& compute) {
  InQueue in;
  OutQueue out;
  pipe.InitBuffer(in, 2, tile * FLOAT_BYTES);
  pipe.InitBuffer(out, 2, tile * FLOAT_BYTES);
  for_each_tile(length, tile, [&](int64_t start, uint32_t count) {
    FloatTile x = in.AllocTensor<float>();
    Load(x, GlobalAt<float>(source, start), OneRow(count));
    EnQueDeQue(in, x);
    FloatTile y = out.AllocTensor<float>();
    compute(y, x, static_cast<int32_t>(count));
    in.FreeTensor(x);
    EnQueDeQue(out, y);
    Store(GlobalAt<float>(destination, start), y, OneRow(count));
    out.FreeTensor(y);
  });
}

}  // namespace wavetile::bench
