#include "cpu/elementwise/map.h"

#include "core/host_access.h"
#include "core/parallel.h"
#include "core/strided_loop.h"
#include "cpu/dispatch.h"

namespace wavetile::cpu {
namespace {

// Long enough for the prefetchers to get going, short enough to even out the threads.
constexpr Index max_task_bytes = Index{1} << 20;
// A whole cache line in every type, so that neighbouring tasks rarely share one.
constexpr Index task_granule = cache_line_bytes;
// Shorter rows would be mostly tail, so several are gathered into one kernel call.
constexpr Index min_direct_run = 16;
// Three buffers of this many elements take under half of a first-level cache.
constexpr Index staged_elements = 1024;

enum Operand : std::size_t { output_operand, first_operand, second_operand };

class ElementwiseRun {
 public:
  /// `operands` is the output and then the inputs.
  ElementwiseRun(MapKernel map, std::span<const ConstTensorView> operands, void* output)
      : map_(map),
        operands_(operands),
        output_(output),
        element_bytes_(size_of(operands[0].dtype())),
        loop_(operands, operands[0].rank()) {
    direct_ = loop_.run_strides() == StridedLoop::Offsets{1, 1, 1} &&
              loop_.run_length() >= std::min(min_direct_run, loop_.size());
    // In place, each cache line has been read anyway, so non-temporal stores would save nothing.
    const bool in_place =
        output == operands[first_operand].data() || output == operands.back().data();
    stream_ = direct_ && !in_place &&
              exceeds_last_level_cache(loop_.size() * element_bytes_ * std::ssize(operands));
  }

  void operator()(Index begin, Index end) const {
    if (direct_) {
      run_direct(begin, end);
      return;
    }
    for (; begin < end; begin += staged_elements) {
      run_staged(begin, std::min(end, begin + staged_elements));
    }
  }

 private:
  const void* input_at(std::size_t operand, const StridedLoop::Offsets& offsets) const {
    if (operand >= operands_.size()) return nullptr;
    return offset_by(operands_[operand].data(), offsets[operand] * element_bytes_);
  }

  void* output_at(const StridedLoop::Offsets& offsets) const {
    return offset_by(output_, offsets[output_operand] * element_bytes_);
  }

  void run_direct(Index begin, Index end) const {
    loop_.for_each_run(begin, end, [&](const StridedLoop::Offsets& offsets, Index length) {
      map_(input_at(first_operand, offsets), input_at(second_operand, offsets), output_at(offsets),
           length, stream_);
    });
    if (stream_) kernels().stream_fence();
  }

  void run_staged(Index begin, Index end) const {
    alignas(cache_line_bytes)
        std::byte staged[StridedLoop::max_operands][staged_elements * sizeof(float)];
    Index done = 0;
    loop_.for_each_run(begin, end, [&](const StridedLoop::Offsets& offsets, Index length) {
      for (std::size_t input = first_operand; input < operands_.size(); ++input) {
        copy_strided(input_at(input, offsets), loop_.run_strides()[input],
                     staged[input] + done * element_bytes_, 1, length, element_bytes_);
      }
      done += length;
    });
    map_(staged[first_operand], staged[second_operand], staged[output_operand], done, false);
    done = 0;
    loop_.for_each_run(begin, end, [&](const StridedLoop::Offsets& offsets, Index length) {
      copy_strided(staged[output_operand] + done * element_bytes_, 1, output_at(offsets),
                   loop_.run_strides()[output_operand], length, element_bytes_);
      done += length;
    });
  }

  MapKernel map_;
  std::span<const ConstTensorView> operands_;
  void* output_;
  Index element_bytes_;
  StridedLoop loop_;
  bool direct_;
  bool stream_;
};

}  // namespace

void run_elementwise(const ElementwiseKernel& kernel, const ConstTensorView& first,
                     const ConstTensorView* second, const TensorView& output,
                     const Context& context) {
  const Index count = output.element_count();
  if (count == 0) return;
  const std::array<ConstTensorView, 3> operands{output, first, second != nullptr ? *second : first};
  const ElementwiseRun run(kernel.map, std::span(operands).first(second != nullptr ? 3 : 2),
                           output.data());

  const int threads = threads_for(count, kernel.elements_per_thread, context);
  const Index rounds = ceil_div(count * size_of(output.dtype()), threads * max_task_bytes);
  const Index task_size = round_up(ceil_div(count, threads * rounds), task_granule);
  parallel_for(ceil_div(count, task_size), threads, kernel.subnormals, [&](Index task, int) {
    run(task * task_size, std::min(count, (task + 1) * task_size));
  });
}

}  // namespace wavetile::cpu
