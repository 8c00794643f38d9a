#include "transducer/problem.h"

#include <algorithm>

#include "core/host_access.h"

namespace wavetile::transducer {

Problem trimmed(Problem problem) {
  Geometry& geometry = problem.geometry;
  if (!problem.extent || geometry.size == 0) return problem;
  geometry.max_labels = problem.extent->labels;
  ConstTensorView& targets = problem.transcripts.targets;
  targets = first_along(targets, 1, std::min(targets.size(1), geometry.max_labels));
  if (geometry.is_packed) return problem;
  geometry.padded_frames = problem.extent->frames;
  geometry.padded_width = problem.extent->labels + 1;
  geometry.cells = geometry.size * geometry.padded_frames * geometry.padded_width;
  return problem;
}

ConstTensorView rows_within(const Geometry& geometry, const ConstTensorView& rows) {
  if (geometry.is_packed) return rows;
  return first_along(first_along(rows, 1, geometry.padded_frames), 2, geometry.padded_width);
}

Problem packed(Problem problem) {
  if (!problem.extent) return problem;
  Geometry& geometry = problem.geometry;
  geometry = {geometry.size,    problem.extent->real_cells, true, 0, 1, geometry.max_labels,
              geometry.classes, geometry.durations};
  return problem;
}

}  // namespace wavetile::transducer
