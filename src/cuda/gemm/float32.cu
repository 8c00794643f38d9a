// The float32 GEMM. CUTLASS's keeps one accumulator over all of K, which breaks the error bound.
// This one adds terms in short chains, chains in segments, and segments last. Their lengths depend
// on K alone, so an element has the same bits whatever the tile, and with or without split-K.
#include "cuda/device.h"
#include "cuda/elements.cuh"
#include "cuda/gemm/activation.cuh"
#include "cuda/gemm/product.h"

namespace wavetile::cuda {
namespace {

// A block is a square of threads. In the square tile each holds 8 x 8 of c, which gives 64
// multiply-adds for every four reads of shared memory.
constexpr int threads_across = narrow_tile_side;
static_assert(threads_across * threads_across == block_threads);
// Two sectors of a row of a.
constexpr int tile_depth = 16;

/// One side of a tile. A line is a row of a, or a column of b.
template <int Lines>
struct Side {
  static constexpr int per_thread = Lines / threads_across;
  /// A thread's lines come in runs of one pack, so that a warp's reads fall in different banks.
  static constexpr int run = per_thread < pack_size<float> ? per_thread : pack_size<float>;

  /// A thread's `i`th line. `thread` is its position along this side of the block.
  static __device__ int line_of(int thread, int i) {
    return (i / run * threads_across + thread) * run + i % run;
  }
};

/// A slice of an operand along K. The padding spreads a warp's transposing writes over the banks.
template <int Lines>
struct alignas(pack_bytes) Panel {
  using Own = Side<Lines>;

  __device__ void read(int depth, int thread, float (&own)[Own::per_thread]) const {
#pragma unroll
    for (int first = 0; first < Own::per_thread; first += Own::run) {
      const auto run = load<Own::run>(&values[depth][Own::line_of(thread, first)]);
#pragma unroll
      for (int i = 0; i < Own::run; ++i) own[first + i] = run[i];
    }
  }

  float values[tile_depth][Lines + pack_size<float>];
};

/// Carries one thread's share of each panel from an operand to shared memory.
template <int Lines>
class PanelCopier {
 public:
  __device__ PanelCopier(const void* data, Index line_stride, Index depth_stride, Index first_line,
                         Index lines, Index first_depth)
      : data_(static_cast<const float*>(data)),
        depth_stride_(depth_stride),
        lines_(static_cast<int>(lines - first_line)) {
    // Neighbouring threads read neighbouring memory.
    const bool along_depth = depth_stride == 1;
    line_ = along_depth ? thread_in_block() / tile_depth : thread_in_block() % Lines;
    depth_ = along_depth ? thread_in_block() % tile_depth : thread_in_block() / Lines;
    line_step_ = along_depth ? block_threads / tile_depth : 0;
    depth_step_ = along_depth ? 0 : block_threads / Lines;
    offset_ = (first_line + line_) * line_stride + (first_depth + depth_) * depth_stride;
    step_ = line_step_ * line_stride + depth_step_ * depth_stride;
  }

  /// Reads the next panel, with zeros beyond the operand's lines and the `depth_left` of K.
  __device__ void fetch(Index depth_left) {
    const int depth = depth_left < tile_depth ? static_cast<int>(depth_left) : tile_depth;
#pragma unroll
    for (int i = 0; i < share; ++i) {
      const bool is_inside = line_ + i * line_step_ < lines_ && depth_ + i * depth_step_ < depth;
      held_[i] = is_inside ? data_[offset_ + i * step_] : 0;
    }
    offset_ += tile_depth * depth_stride_;
  }

  __device__ void put(Panel<Lines>& panel) const {
#pragma unroll
    for (int i = 0; i < share; ++i) {
      panel.values[depth_ + i * depth_step_][line_ + i * line_step_] = held_[i];
    }
  }

 private:
  static constexpr int share = Lines * tile_depth / block_threads;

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

/// One thread's part of a tile.
template <int Rows, int Columns>
struct Accumulators {
  static constexpr int rows = Side<Rows>::per_thread;
  static constexpr int columns = Side<Columns>::per_thread;

  static __device__ int down() { return thread_in_block() / threads_across; }
  static __device__ int across() { return thread_in_block() % threads_across; }

  __device__ void add_product(const Panel<Rows>& a, const Panel<Columns>& b) {
#pragma unroll
    for (int depth = 0; depth < tile_depth; ++depth) {
      float lefts[rows];
      float rights[columns];
      a.read(depth, down(), lefts);
      b.read(depth, across(), rights);
#pragma unroll
      for (int j = 0; j < columns; ++j) {
#pragma unroll
        for (int i = 0; i < rows; ++i) values[j][i] = fmaf(lefts[i], rights[j], values[j][i]);
      }
    }
  }

  __device__ void take(Accumulators& chain) {
#pragma unroll
    for (int j = 0; j < columns; ++j) {
#pragma unroll
      for (int i = 0; i < rows; ++i) values[j][i] += chain.values[j][i];
    }
    chain = {};
  }

  float values[columns][rows] = {};
};

/// Adds the bias to the finished accumulators of a column, and activates them.
template <int Count>
__device__ __forceinline__ void apply_epilogue(const Product& product, Index column,
                                               float (&accumulators)[Count]) {
  const float bias = product.bias != nullptr ? product.bias[column] : 0;
#pragma unroll
  for (float& sum : accumulators) sum += bias;
  activate<Count>(accumulators, product.options);
}

/// Where a block's accumulators go.
struct Destination {
  Matrix<void> matrix;
  bool has_earlier_sums;
  bool is_final;
};

/// `row` and `column` are the tile's first. A thread has no registers for a third set of
/// accumulators, so the segments are added up in memory.
template <int Rows, int Columns>
__device__ __forceinline__ void write_accumulators(const Product& product, const Destination& to,
                                                   Index row, Index column,
                                                   Accumulators<Rows, Columns>& accumulators) {
  constexpr int rows = Side<Rows>::per_thread;
  const Index first_row = row + Side<Rows>::line_of(accumulators.down(), 0);
#pragma unroll
  for (int j = 0; j < Side<Columns>::per_thread; ++j) {
    const Index n = column + Side<Columns>::line_of(accumulators.across(), j);
    if (n >= product.n) continue;
    const auto for_each_row = [&](const auto& visit) {
#pragma unroll
      for (int i = 0; i < rows; ++i) {
        const Index m = first_row + Side<Rows>::line_of(0, i);
        if (m < product.m)
          visit(accumulators.values[j][i],
                static_cast<float*>(
                    to.matrix.data)[m * to.matrix.row_stride + n * to.matrix.column_stride]);
      }
    };
    if (to.has_earlier_sums) for_each_row([](float& own, const float& stored) { own += stored; });
    if (to.is_final) apply_epilogue(product, n, accumulators.values[j]);
    for_each_row([](float own, float& stored) { stored = own; });
  }
}

struct Job {
  Product product;
  Index segment_depth;
  unsigned tiles_across;
  unsigned tiles;
  float* partial_sums;  ///< [segments, m, n] with split-K, and otherwise null.
};

template <int Rows, int Columns>
__global__ void __launch_bounds__(block_threads, Rows == Columns ? 1 : 2)
    multiply_tile(const __grid_constant__ Job job) {
  // Two of each, so that one barrier a step is enough.
  __shared__ Panel<Rows> a_panels[2];
  __shared__ Panel<Columns> b_panels[2];
  const Product& product = job.product;
  const Index split = blockIdx.x / job.tiles;
  const Index row = Index{blockIdx.x % job.tiles / job.tiles_across} * Rows;
  const Index column = Index{blockIdx.x % job.tiles_across} * Columns;
  const Index start = split * job.segment_depth;
  const bool is_whole = job.partial_sums == nullptr;
  Index depth_left = product.k - start;
  if (!is_whole && depth_left > job.segment_depth) depth_left = job.segment_depth;
  PanelCopier<Rows> a(product.a.data, product.a.row_stride, product.a.column_stride, row, product.m,
                      start);
  PanelCopier<Columns> b(product.b.data, product.b.column_stride, product.b.row_stride, column,
                         product.n, start);

  a.fetch(depth_left);
  b.fetch(depth_left);
  for (bool is_first = true; is_first || depth_left > 0; is_first = false) {
    Accumulators<Rows, Columns> chain;
    Accumulators<Rows, Columns> segment;
    for (int step = 0; step * Index{tile_depth} < job.segment_depth && depth_left > 0; ++step) {
      a.put(a_panels[step % 2]);
      b.put(b_panels[step % 2]);
      __syncthreads();
      depth_left -= tile_depth;
      a.fetch(depth_left);
      b.fetch(depth_left);
      chain.add_product(a_panels[step % 2], b_panels[step % 2]);
      if ((step + 1) % (chain_depth / tile_depth) == 0 || depth_left <= 0) segment.take(chain);
    }
    const Matrix<void> matrix =
        is_whole ? product.c
                 : Matrix<void>{job.partial_sums + split * product.m * product.n, product.n, 1};
    write_accumulators(product, {matrix, !is_first, is_whole && depth_left <= 0}, row, column,
                       segment);
  }
}

/// Adds up the partial sums of split-K, with a thread for each element.
__global__ void __launch_bounds__(block_threads)
    reduce_split_k(const __grid_constant__ Job job, int splits) {
  const Product& product = job.product;
  const Index element = thread_in_grid();
  if (element >= product.m * product.n) return;
  float sum[1] = {};
  for (int split = 0; split < splits; ++split)
    sum[0] += job.partial_sums[split * product.m * product.n + element];
  const Index m = element / product.n;
  const Index n = element - m * product.n;
  apply_epilogue(product, n, sum);
  static_cast<float*>(product.c.data)[m * product.c.row_stride + n * product.c.column_stride] =
      sum[0];
}

}  // namespace

void launch_float32_product(const Product& product, const Float32Plan& plan, Workspace& workspace) {
  const Index tiles_across = ceil_div(product.n, plan.tile_columns);
  const Index tiles = ceil_div(product.m, plan.tile_rows) * tiles_across;
  const bool is_split = plan.splits > 1;
  const Job job{product, plan.segment_depth, static_cast<unsigned>(tiles_across),
                static_cast<unsigned>(tiles),
                workspace.allocate<float>(is_split ? plan.splits * product.m * product.n : 0)};
  auto* kernel = multiply_tile<wide_tile_side, wide_tile_side>;
  if (plan.tile_rows == narrow_tile_side) kernel = multiply_tile<narrow_tile_side, wide_tile_side>;
  if (plan.tile_columns == narrow_tile_side)
    kernel = multiply_tile<wide_tile_side, narrow_tile_side>;
  launch(kernel, {tiles * plan.splits, block_threads}, workspace.stream(), job);
  if (is_split)
    launch(reduce_split_k, thread_for_each(product.m * product.n), workspace.stream(), job,
           plan.splits);
}

}  // namespace wavetile::cuda
