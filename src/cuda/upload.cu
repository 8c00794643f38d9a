#include <algorithm>

#include "cuda/device.h"
#include "cuda/elements.cuh"
#include "cuda/upload.h"

namespace wavetile::cuda {
namespace {

// Every driver takes 4096 bytes of arguments.
constexpr int words_per_launch = 1020;

struct Words {
  std::int32_t* destination;
  int count;
  std::int32_t values[words_per_launch];
};

__global__ void __launch_bounds__(block_threads) store_words(const __grid_constant__ Words part) {
  const Index i = thread_in_grid();
  if (i < part.count) part.destination[i] = part.values[i];
}

}  // namespace

const std::int32_t* upload(std::span<const std::int32_t> words, Workspace& workspace) {
  const Index count = std::ssize(words);
  auto* destination = workspace.allocate<std::int32_t>(count);
  for (Index sent = 0; sent < count; sent += words_per_launch) {
    Words part{
        destination + sent, static_cast<int>(std::min<Index>(count - sent, words_per_launch)), {}};
    std::copy_n(words.begin() + sent, part.count, part.values);
    launch(store_words, thread_for_each(part.count), workspace.stream(), part);
  }
  return destination;
}

}  // namespace wavetile::cuda
