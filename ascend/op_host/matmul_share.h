// Chooses a cube core's share of C and the size of its tiles, by estimating each choice's cycles.
// The rates are the timing model's.
#pragma once

#include "matmul_problem.h"

namespace wavetile_ops {

constexpr int64_t FLOAT_SIZE = sizeof(float);
// The cube takes K this many bytes at a time, and M and N 16 at a time.
constexpr int64_t FRACTAL_BYTES = 32;
constexpr int64_t FRACTAL_SIDE = 16;
// A tile fits L0C. A side fits the bias table, and with 128 bytes of K fits half of L0A or L0B.
constexpr int64_t MAX_TILE_FLOATS = 32768;
constexpr int64_t MAX_TILE_SIDE = 256;
// A copy is cut into requests at multiples of this.
constexpr int64_t ALIGNED_RUN_BYTES = 512;
constexpr double CYCLES_PER_REQUEST = 2.2;
constexpr double COPIED_BYTES_PER_CYCLE = 128;

constexpr int64_t RoundUpTo(int64_t value, int64_t multiple) {
  return CeilDiv(value, multiple) * multiple;
}

/// A core's rows or columns of C: `size` of them, in tiles of `base`.
struct Side {
  int64_t Tiles() const { return CeilDiv(size, base); }
  int64_t LastTile() const { return size - (Tiles() - 1) * base; }

  int64_t size;
  int64_t base;
  bool isAligned;  ///< Whether each core's part starts where a request would.
};

struct Share {
  Side rows;
  Side columns;
};

/// The cost of what happens to a tile once the cube core has computed it.
struct Epilogue {
  int64_t coresPerBlock;  ///< The cores that the launch starts for each block.
  int64_t tileBytes;      ///< An element's size as it leaves the cube core.
  double vectorCycles;    ///< The cycles for each element on one vector core.
};

/// The cycles to copy one contiguous row.
inline double RunCycles(int64_t bytes, bool isAligned) {
  const bool staysAligned =
      isAligned && (bytes % ALIGNED_RUN_BYTES == 0 || ALIGNED_RUN_BYTES % bytes == 0);
  const double requests = staysAligned ? static_cast<double>(CeilDiv(bytes, ALIGNED_RUN_BYTES))
                                       : 1 + static_cast<double>(bytes) / ALIGNED_RUN_BYTES;
  return requests * CYCLES_PER_REQUEST + static_cast<double>(bytes) / COPIED_BYTES_PER_CYCLE;
}

/// The cycles to copy `side` by `depth` of a matrix, which is contiguous either along the side or
/// along the depth.
inline double CopyCycles(const Side& side, int64_t depth, int64_t elementBytes,
                         bool runsAlongSide) {
  if (!runsAlongSide) return static_cast<double>(side.size) * RunCycles(depth * elementBytes, true);
  return static_cast<double>(depth) * (static_cast<double>(side.Tiles() - 1) *
                                           RunCycles(side.base * elementBytes, side.isAligned) +
                                       RunCycles(side.LastTile() * elementBytes, side.isAligned));
}

/// The cycles of the cube core's busiest pipe. Loading L1 usually takes longer than multiplying.
inline double CubeCycles(const MatmulProblem& problem, const Share& share, int64_t tileBytes) {
  const Side& rows = share.rows;
  const Side& columns = share.columns;
  const int64_t k = std::max<int64_t>(problem.k, 1);
  const int64_t bytes = problem.elementBytes;
  // A fractal of floats takes two cycles.
  const double products =
      static_cast<double>(CeilDiv(rows.size, FRACTAL_SIDE) * CeilDiv(columns.size, FRACTAL_SIDE)) *
      static_cast<double>(CeilDiv(k * bytes, FRACTAL_BYTES) * bytes) / 2;
  const double loads =
      static_cast<double>(columns.Tiles()) * CopyCycles(rows, k, bytes, problem.transposes.a) +
      static_cast<double>(rows.Tiles()) * CopyCycles(columns, k, bytes, !problem.transposes.b);
  return std::max({products, loads, CopyCycles(columns, rows.size, tileBytes, true)});
}

inline double VectorCycles(const Share& share, const Epilogue& epilogue) {
  return epilogue.vectorCycles * static_cast<double>(share.rows.size * share.columns.size);
}

inline int64_t BlocksFor(const MatmulProblem& problem, const Share& share) {
  return CeilDiv(problem.m, share.rows.size) * CeilDiv(problem.n, share.columns.size);
}

/// The total cycles: the launch, the cube's and the vector cores' work, which overlap, and writing
/// out the last tile, which overlaps nothing.
inline double EstimateCycles(const MatmulProblem& problem, const Share& share,
                             const Epilogue& epilogue) {
  const Share last{{share.rows.LastTile(), share.rows.base, true},
                   {share.columns.LastTile(), share.columns.base, true}};
  const int64_t cores = BlocksFor(problem, share) * epilogue.coresPerBlock;
  return static_cast<double>(cores * LAUNCH_CYCLES_PER_CORE) +
         std::max(CubeCycles(problem, share, epilogue.tileBytes),
                  VectorCycles(share, epilogue) / static_cast<double>(epilogue.coresPerBlock)) +
         CopyCycles(last.columns, last.rows.size, epilogue.tileBytes, true) +
         VectorCycles(last, epilogue);
}

class ShareSearch {
 public:
  ShareSearch(const MatmulProblem& problem, const Epilogue& epilogue)
      : problem_(problem), epilogue_(epilogue) {}

  /// Tries every grid of at most `cubeCores`, with even shares and with aligned ones.
  Share Run(int64_t cubeCores) {
    const int64_t aligned = ALIGNED_RUN_BYTES / problem_.elementBytes;
    for (int64_t down = 1; down <= cubeCores; ++down) {
      for (int64_t across = 1; down * across <= cubeCores; ++across) {
        for (const int64_t multiple : {FRACTAL_SIDE, aligned}) {
          TryTiles(SideOf(problem_.m, down, problem_.transposes.a ? multiple : FRACTAL_SIDE),
                   SideOf(problem_.n, across, multiple));
        }
      }
    }
    return best_;
  }

 private:
  /// One of `parts` shares of `total`, with the largest tile that it could have.
  Side SideOf(int64_t total, int64_t parts, int64_t multiple) const {
    const int64_t size = std::min(total, RoundUpTo(CeilDiv(total, parts), multiple));
    const int64_t bytes = size * problem_.elementBytes;
    return {size, std::min(MAX_TILE_SIDE, RoundUpTo(size, FRACTAL_SIDE)),
            size == total || bytes % ALIGNED_RUN_BYTES == 0 || ALIGNED_RUN_BYTES % bytes == 0};
  }

  /// Tries each tile height with two widths: the widest that fits, and half of MAX_TILE_SIDE, which
  /// is aligned.
  void TryTiles(Side rows, Side columns) {
    const int64_t widest = columns.base;
    for (; rows.base > 0; rows.base -= FRACTAL_SIDE) {
      const int64_t fitting = MAX_TILE_FLOATS / rows.base / FRACTAL_SIDE * FRACTAL_SIDE;
      for (const int64_t width : {fitting, MAX_TILE_SIDE / 2}) {
        columns.base = std::min(widest, width);
        const double cycles = EstimateCycles(problem_, {rows, columns}, epilogue_);
        if (cycles >= least_) continue;
        least_ = cycles;
        best_ = {rows, columns};
      }
    }
  }

  const MatmulProblem& problem_;
  const Epilogue& epilogue_;
  Share best_{};
  double least_ = INFINITY;
};

}  // namespace wavetile_ops
