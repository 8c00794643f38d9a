#include <algorithm>

#include "cuda/device.h"
#include "cuda/kernels/elements.cuh"
#include "cuda/upload.h"

namespace wavetile::cuda {
namespace {

// Every driver takes 4096 bytes of arguments.
constexpr int parcel_words = 1020;

struct Parcel {
  std::int32_t* destination;
  int count;
  std::int32_t words[parcel_words];
};

__global__ void __launch_bounds__(block_threads) deliver(const __grid_constant__ Parcel parcel) {
  const Index i = thread_in_grid();
  if (i < parcel.count) parcel.destination[i] = parcel.words[i];
}

}  // namespace

const std::int32_t* upload(std::span<const std::int32_t> words, Workspace& workspace) {
  const Index count = std::ssize(words);
  auto* destination = workspace.allocate<std::int32_t>(count);
  for (Index sent = 0; sent < count; sent += parcel_words) {
    Parcel parcel{
        destination + sent, static_cast<int>(std::min<Index>(count - sent, parcel_words)), {}};
    std::copy_n(words.begin() + sent, parcel.count, parcel.words);
    launch(deliver, {ceil_div(parcel.count, block_threads), block_threads}, workspace.stream(),
           parcel);
  }
  return destination;
}

}  // namespace wavetile::cuda
