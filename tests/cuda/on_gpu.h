#pragma once

#include <vector>

#include "machine.h"
#include "tensor.h"

namespace wavetile::test {

/// Lets tensors count as a GPU's until the test ends. They keep their unreadable pages.
class OnGpu : public testing::Test {
 protected:
  void move_to(int device, std::initializer_list<Tensor> tensors) {
    for (const Tensor& tensor : tensors) {
      adoption_.add(tensor.view().data(), 1, device);
      moved_.push_back(tensor);
    }
  }

  static Context on_stream_of(int device) {
    return {.backend = Backend::cuda, .stream = host_cuda_stream(device)};
  }

  static void wait_for(int device) { host_cuda_wait(host_cuda_stream(device)); }

  void TearDown() override { EXPECT_EQ(host_cuda_pool_blocks(), 0); }

  static constexpr Context at_once{.backend = Backend::cuda};

 private:
  std::vector<Tensor> moved_;
  Adoption adoption_;
};

}  // namespace wavetile::test
