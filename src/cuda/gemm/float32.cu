// The float32 product. CUTLASS's keeps one chain of sums over all of K, which breaks the error
// bound.
#include "cuda/device.h"
#include "cuda/elements.cuh"
#include "cuda/gemm/activation.cuh"
#include "cuda/gemm/product.h"

namespace wavetile::cuda {
namespace {

// A block's tile of c is square. Each of its 16 x 16 threads holds 8 x 8 of it, which gives 64
// multiply-adds for every four reads of shared memory.
constexpr int tile_side = 128;
constexpr int thread_side = 8;
constexpr int threads_across = tile_side / thread_side;
static_assert(threads_across * threads_across == block_threads);
// A thread's lines come in runs of one pack, so that a warp's reads fall in different banks.
constexpr int run = pack_size<float>;
// Two sectors of a row of a.
constexpr int tile_depth = 16;
// Chains of 64 terms: for K = 4096, no term meets more than 128 roundings of 2^-24.
constexpr int chain_tiles = 4;

/// A slice of a factor along K. The padding spreads a warp's transposing writes over the banks.
struct alignas(pack_bytes) Panel {
  float values[tile_depth][tile_side + run];
};

/// Carries one thread's share of each panel from a factor to shared memory. A line is a row of a,
/// or a column of b.
class PanelCopier {
 public:
  __device__ PanelCopier(const void* data, Index line_stride, Index depth_stride, Index first_line,
                         Index lines)
      : data_(static_cast<const float*>(data)),
        depth_stride_(depth_stride),
        lines_(static_cast<int>(lines - first_line)) {
    // Neighbouring threads read neighbouring memory.
    const bool along_depth = depth_stride == 1;
    line_ = along_depth ? thread_in_block() / tile_depth : thread_in_block() % tile_side;
    depth_ = along_depth ? thread_in_block() % tile_depth : thread_in_block() / tile_side;
    line_step_ = along_depth ? block_threads / tile_depth : 0;
    depth_step_ = along_depth ? 0 : block_threads / tile_side;
    offset_ = (first_line + line_) * line_stride + depth_ * depth_stride;
    step_ = line_step_ * line_stride + depth_step_ * depth_stride;
  }

  /// Reads the next panel, with zeros beyond the factor's lines and the `depth_left` of K.
  __device__ void fetch(Index depth_left) {
    const int depth = depth_left < tile_depth ? static_cast<int>(depth_left) : tile_depth;
#pragma unroll
    for (int i = 0; i < share; ++i) {
      const bool is_inside = line_ + i * line_step_ < lines_ && depth_ + i * depth_step_ < depth;
      held_[i] = is_inside ? data_[offset_ + i * step_] : 0;
    }
    offset_ += tile_depth * depth_stride_;
  }

  __device__ void put(Panel& panel) const {
#pragma unroll
    for (int i = 0; i < share; ++i) {
      panel.values[depth_ + i * depth_step_][line_ + i * line_step_] = held_[i];
    }
  }

 private:
  static constexpr int share = tile_side * tile_depth / block_threads;

  const float* data_;
  Index depth_stride_;
  Index offset_;
  Index step_;
  int lines_;
  int line_;
  int depth_;
  int line_step_;
  int depth_step_;
  float held_[share] = {};
};

/// The `i`th line of the thread at `place` along one side of the tile.
__device__ __forceinline__ int line_of(int place, int i) {
  return (i / run * threads_across + place) * run + i % run;
}

struct Sums {
  float values[thread_side][thread_side] = {};
};

__device__ __forceinline__ void multiply_panels(const Panel& a, const Panel& b, int down,
                                                int across, Sums& sums) {
#pragma unroll
  for (int depth = 0; depth < tile_depth; ++depth) {
    Loaded<float, run> lefts[thread_side / run];
    Loaded<float, run> rights[thread_side / run];
#pragma unroll
    for (int i = 0; i < thread_side; i += run) {
      lefts[i / run] = load<run>(&a.values[depth][line_of(down, i)]);
      rights[i / run] = load<run>(&b.values[depth][line_of(across, i)]);
    }
#pragma unroll
    for (int i = 0; i < thread_side; ++i) {
#pragma unroll
      for (int j = 0; j < thread_side; ++j) {
        sums.values[i][j] =
            fmaf(lefts[i / run][i % run], rights[j / run][j % run], sums.values[i][j]);
      }
    }
  }
}

__device__ __forceinline__ void end_chain(Sums& chain, Sums& total) {
#pragma unroll
  for (int i = 0; i < thread_side; ++i) {
#pragma unroll
    for (int j = 0; j < thread_side; ++j) total.values[i][j] += chain.values[i][j];
  }
  chain = {};
}

/// `row` and `column` are the thread's first.
__device__ __forceinline__ void write_results(const Product& product, Index row, Index column,
                                              Sums& total) {
  auto* c = static_cast<float*>(product.c.data);
#pragma unroll
  for (int j = 0; j < thread_side; ++j) {
    const Index n = column + line_of(0, j);
    if (n >= product.n) continue;
    const float bias = product.bias != nullptr ? product.bias[n] : 0;
    float results[thread_side];
#pragma unroll
    for (int i = 0; i < thread_side; ++i) results[i] = total.values[i][j] + bias;
    activate<thread_side>(results, product.options);
#pragma unroll
    for (int i = 0; i < thread_side; ++i) {
      const Index m = row + line_of(0, i);
      if (m < product.m) c[m * product.c.row_stride + n * product.c.column_stride] = results[i];
    }
  }
}

__global__ void __launch_bounds__(block_threads)
    multiply_tile(const __grid_constant__ Product product, unsigned tiles_across) {
  // Two of each, so that one barrier a step is enough.
  __shared__ Panel a_panels[2];
  __shared__ Panel b_panels[2];
  const Index row = Index{blockIdx.x / tiles_across} * tile_side;
  const Index column = Index{blockIdx.x % tiles_across} * tile_side;
  const int down = thread_in_block() / threads_across;
  const int across = thread_in_block() % threads_across;
  PanelCopier a(product.a.data, product.a.row_stride, product.a.column_stride, row, product.m);
  PanelCopier b(product.b.data, product.b.column_stride, product.b.row_stride, column, product.n);

  Sums chain;
  Sums total;
  a.fetch(product.k);
  b.fetch(product.k);
  for (Index step = 0; step * tile_depth < product.k; ++step) {
    a.put(a_panels[step % 2]);
    b.put(b_panels[step % 2]);
    __syncthreads();
    const Index depth_left = product.k - (step + 1) * tile_depth;
    a.fetch(depth_left);
    b.fetch(depth_left);
    multiply_panels(a_panels[step % 2], b_panels[step % 2], down, across, chain);
    if ((step + 1) % chain_tiles == 0 || depth_left <= 0) end_chain(chain, total);
  }
  write_results(product, row + line_of(down, 0), column + line_of(across, 0), total);
}

}  // namespace

void launch_float32_product(const Product& product, cudaStream_t stream) {
  const Index tiles_across = ceil_div(product.n, tile_side);
  launch(multiply_tile, {ceil_div(product.m, tile_side) * tiles_across, block_threads}, stream,
         product, static_cast<unsigned>(tiles_across));
}

}  // namespace wavetile::cuda
