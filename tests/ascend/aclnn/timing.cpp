// Times each operator beside the nearest built-in one. `--small` only shows that the program runs.
#include <dlfcn.h>

#include <cstdio>

#include "aclnn_asin_grad.h"
#include "aclnn_inplace_sigmoid.h"
#include "aclnn_matmul_activation.h"
#include "aclnn_optimized_transducer.h"
#include "device.h"

namespace wavetile::test {
namespace {

int launches = 100;

template <class Prepare, class... Arguments>
double microseconds(Prepare prepare, Call::Run run, const Arguments&... arguments) {
  Call(prepare, run, arguments...).run();  // The first launch loads the kernel.
  return 1e6 * Call(prepare, run, arguments...).run(launches) / launches;
}

/// Our package has symbols of the same names, so a built-in is looked up in its own library.
template <class... Arguments>
void print_beside_built_in(double ours, const std::string& name, Arguments... arguments) {
  using Prepare = aclnnStatus (*)(Arguments..., uint64_t*, aclOpExecutor**);
  static void* const library = dlopen("libopapi.so", RTLD_NOW | RTLD_LOCAL);
  void* const run = library != nullptr ? dlsym(library, name.c_str()) : nullptr;
  if (run == nullptr) {
    std::printf("%10.1f us   no built-in %s\n", ours, name.c_str());
    return;
  }
  const double theirs =
      microseconds(reinterpret_cast<Prepare>(dlsym(library, (name + "GetWorkspaceSize").c_str())),
                   reinterpret_cast<Call::Run>(run), arguments...);
  std::printf("%10.1f us   %.2fx the speed of %s (%.1f us)\n", ours, theirs / ours, name.c_str(),
              theirs);
}

void print_case(const char* name, DType dtype, const Dims& sizes) {
  std::string label = std::string(name) + ' ' + std::string(name_of(dtype));
  for (const Index size : sizes) label += ' ' + std::to_string(size);
  std::printf("%-46s", label.c_str());
}

void time_elementwise(DType dtype, Index length) {
  const Tensor values = Tensor::random(dtype, {length}, -0.9, 0.9);
  const OnDevice y(values);
  const OnDevice dy(values);
  const OnDevice z(values);
  // The package shadows the built-in AsinGrad. Mul moves the same bytes.
  print_case("AsinGrad", dtype, {length});
  print_beside_built_in<aclTensor*, aclTensor*, aclTensor*>(
      microseconds(aclnnAsinGradGetWorkspaceSize, aclnnAsinGrad, y, dy, z), "aclnnMul", y, dy, z);
  print_case("InplaceSigmoid", dtype, {length});
  print_beside_built_in<aclTensor*>(
      microseconds(aclnnInplaceSigmoidGetWorkspaceSize, aclnnInplaceSigmoid, z),
      "aclnnInplaceSigmoid", z);
}

void time_matmul(Index m, Index k, Index n) {
  const OnDevice a(Tensor::random(DType::float16, {m, k}, -1, 1));
  const OnDevice b(Tensor::random(DType::float16, {k, n}, -1, 1));
  const OnDevice bias(Tensor(DType::float32, {n}));
  const OnDevice c(Tensor(DType::float32, {m, n}));
  const OnDevice narrow_c(Tensor(DType::float16, {m, n}));
  constexpr int64_t leaky_relu = 1;
  constexpr int8_t keep_dtype = 0;
  print_case("MatmulActivation", DType::float16, {m, k, n});
  print_beside_built_in<aclTensor*, aclTensor*, aclTensor*, int8_t>(
      microseconds(aclnnMatmulActivationGetWorkspaceSize, aclnnMatmulActivation, a, b, bias,
                   leaky_relu, 0.001, false, false, c),
      "aclnnMatmul", a, b, narrow_c, keep_dtype);
}

void time_transducer(Index batch, Index frames, Index labels, Index classes) {
  const auto each = [&](Index length) {
    return Tensor::of(DType::int32, {batch}, std::vector(batch, static_cast<double>(length)));
  };
  const Tensor logits = Tensor::random(DType::float32, {batch, frames, labels + 1, classes}, -3, 3);
  print_case("OptimizedTransducer", DType::float32, {batch, frames, labels, classes});
  std::printf(
      "%10.1f us\n",
      microseconds(aclnnOptimizedTransducerGetWorkspaceSize, aclnnOptimizedTransducer,
                   OnDevice(logits), OnDevice(Tensor(DType::int32, {batch, labels})),
                   OnDevice(each(frames)), OnDevice(each(labels)), nullptr, -1, -1.0, true, 0.0,
                   0.0, false, OnDevice(Tensor(DType::float32, {batch})), OnDevice(logits)));
}

void time_all(bool is_small) {
  const Device device;
  if (is_small) launches = 2;
  std::printf("The host's time for a launch, as the mean of %d in one stream.\n", launches);
  for (const DType dtype : float_types) time_elementwise(dtype, 4096);
  time_matmul(17, 5, 9);
  time_transducer(2, 10, 4, 28);
  if (is_small) return;
  for (const DType dtype : float_types) time_elementwise(dtype, Index{1} << 26U);
  time_matmul(1024, 256, 640);
  time_matmul(4096, 4096, 4096);
  time_transducer(16, 150, 40, 28);
  time_transducer(8, 400, 90, 500);
}

}  // namespace
}  // namespace wavetile::test

int main(int argc, char** argv) {
  wavetile::test::time_all(argc > 1 && std::string_view(argv[1]) == "--small");
}
