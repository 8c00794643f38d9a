#include "transducer/problem.h"

#include "core/strided.h"

namespace wavetile::transducer {

Problem trimmed(Problem problem) {
  Geometry& geometry = problem.geometry;
  if (!problem.extent || geometry.size == 0) return problem;
  geometry.max_labels = problem.extent->labels;
  problem.transcripts.targets = first_along(problem.transcripts.targets, 1, geometry.max_labels);
  if (geometry.is_packed) return problem;
  geometry.padded_frames = problem.extent->frames;
  geometry.padded_width = problem.extent->labels + 1;
  geometry.cells = geometry.size * geometry.padded_frames * geometry.padded_width;
  return problem;
}

Problem packed(Problem problem) {
  Geometry& geometry = problem.geometry;
  geometry = {geometry.size,       problem.extent->nodes, true, 0, 1,
              geometry.max_labels, geometry.classes};
  return problem;
}

}  // namespace wavetile::transducer
