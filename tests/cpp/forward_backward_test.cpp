// The CPU's forward-backward and Viterbi alone, against listing every path.
#include "cpu/transducer/forward_backward.h"

#include <cmath>
#include <map>
#include <random>

#include "tensor.h"

namespace wavetile::test {
namespace {

using transducer::impossible;
using transducer::Step;
using Arc = std::array<Index, 3>;  // The frame and position that it leaves, and its step.

struct ListedPaths {
  ListedPaths(const std::vector<Step>& all_steps, Index frame_count, Index label_count)
      : steps(all_steps), frames(frame_count), labels(label_count) {
    std::mt19937 engine(frames * 100 + labels);
    for (Index cell = 0; cell < frames * (labels + 1); ++cell) {
      for (double& weight : weights.emplace_back(steps.size())) {
        weight =
            engine() % 16 == 0 ? impossible : std::uniform_real_distribution(-3.0, 1.0)(engine);
      }
    }
    std::vector<Arc> path;
    extend(0, 0, 0, path);
  }

  const std::vector<double>& weights_of(Index t, Index u) const {
    return weights[t * (labels + 1) + u];
  }

  void extend(Index t, Index u, double weight, std::vector<Arc>& path) {
    if (t == frames && u == labels) {
      total += std::exp(weight);
      for (const Arc& arc : path) through[arc] += std::exp(weight);
      if (weight > best_weight) best.assign(path.rbegin(), path.rend());
      best_weight = std::max(best_weight, weight);
    }
    for (Index step = 0; t < frames && u <= labels && step < std::ssize(steps); ++step) {
      path.push_back({t, u, step});
      extend(t + steps[step].frames, u + steps[step].labels, weight + weights_of(t, u)[step], path);
      path.pop_back();
    }
  }

  const std::vector<Step>& steps;
  Index frames;
  Index labels;
  std::vector<std::vector<double>> weights;
  double total = 0;
  std::map<Arc, double> through;
  double best_weight = impossible;
  std::vector<Arc> best;  // From its last arc to its first.
};

void expect_agreement(ListedPaths& listed, cpu::Lattice& lattice) {
  lattice.set_weights([&](const auto& put_for) {
    for (Index t = 0; t < listed.frames; ++t) {
      for (Index u = 0; u <= listed.labels; ++u) {
        std::ranges::for_each(listed.weights_of(t, u), put_for(t, u));
      }
    }
  });
  std::vector<Arc> best;
  if (lattice.viterbi() > impossible) {
    lattice.follow_best_path([&](Index t, Index u, Index step) { best.push_back({t, u, step}); });
  }
  EXPECT_EQ(best, listed.best);
  // Each addition of logarithms is good to 3e-12, and a cell has up to nine.
  EXPECT_NEAR(std::exp(lattice.forward_backward()), listed.total, 1e-9 * listed.total);
  for (Index t = 0; t < listed.frames; ++t) {
    for (Index u = 0; u <= listed.labels; ++u) {
      for (Index step = 0; step < std::ssize(listed.steps); ++step) {
        const double exact = listed.total > 0 ? listed.through[{t, u, step}] / listed.total : 0;
        EXPECT_NEAR(lattice.posteriors(t, u)(step), exact, 1e-9) << t << ' ' << u << ' ' << step;
      }
    }
  }
}

TEST(LatticePass, AnyStepsAgreeWithListingEveryPath) {
  const std::vector<Index> frames{1, 1, 2, 6, 5, 2, 7};
  const std::vector<Index> labels{0, 3, 1, 0, 3, 10, 4};
  const Tensor targets(DType::int32, {7, 10});
  const transducer::Batch batch(
      {{7, 0, true, 0, 1, 10, 1},
       {targets.view(), {frames.data(), DType::int64, {7}}, {labels.data(), DType::int64, {7}}},
       {}});
  for (const std::vector<Step>& steps : std::vector<std::vector<Step>>{
           {{1, 0}, {0, 1}},
           {{1, 0}, {1, 1}},
           {{0, 1}, {1, 0}},
           {{1, 1}},
           {{1, 0}, {0, 1}, {2, 0}, {40, 0}, {1, 0}},  // Multi-blank, with a step repeated.
           {{2, 0}, {2, 1}, {3, 1}},
           {{1, 0}, {2, 0}, {4, 0}, {0, 1}, {1, 1}, {2, 1}, {4, 1}},  // Token and duration.
       }) {
    cpu::LatticePass(batch, steps, 1, {}).for_each([&](Index b, cpu::Lattice& lattice) {
      SCOPED_TRACE(testing::Message() << steps.size() << " steps, utterance " << b);
      ListedPaths listed(steps, frames[b], labels[b]);
      expect_agreement(listed, lattice);
    });
  }
}

}  // namespace
}  // namespace wavetile::test
