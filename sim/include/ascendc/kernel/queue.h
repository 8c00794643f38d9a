#pragma once

#include "ascendc/kernel/tensor.h"

namespace AscendC {
inline namespace simulated {

enum class TPosition : uint8_t { GM, VECIN, VECOUT, VECCALC };
using QuePosition = TPosition;

template <TPosition Position, int32_t Depth>
class TQue {
  static_assert((Position == TPosition::VECIN || Position == TPosition::VECOUT) && Depth > 0);

 public:
  template <class T>
  LocalTensor<T> AllocTensor(sim::Site site = sim::Site()) {
    return LocalTensor<T>(sim::allocate(queue_, {"AllocTensor", site}));
  }
  template <class T>
  bool EnQue(const LocalTensor<T>& tensor, sim::Site site = sim::Site()) {
    sim::enqueue(queue_, tensor.simulated(), {"EnQue", site});
    return true;
  }
  template <class T>
  LocalTensor<T> DeQue(sim::Site site = sim::Site()) {
    return LocalTensor<T>(sim::dequeue(queue_, {"DeQue", site}));
  }
  template <class T>
  void FreeTensor(LocalTensor<T>& tensor, sim::Site site = sim::Site()) {
    sim::release(queue_, tensor.simulated(), {"FreeTensor", site});
  }

 private:
  friend class TPipe;
  sim::Queue* queue_ = nullptr;
};

/// Scratch, which synchronises nothing.
template <TPosition Position = TPosition::VECCALC>
class TBuf {
 public:
  template <class T>
  LocalTensor<T> Get() {
    return LocalTensor<T>(bytes_);
  }

 private:
  friend class TPipe;
  sim::Local bytes_;
};

class TPipe {
 public:
  explicit TPipe(sim::Site site = sim::Site()) { sim::open_pipe({"TPipe", site}); }
  ~TPipe() { sim::close_pipe(); }
  TPipe(const TPipe&) = delete;
  TPipe& operator=(const TPipe&) = delete;

  /// Frees every buffer, so that the next stage of a kernel has all of UB.
  // NOLINTNEXTLINE(readability-convert-member-functions-to-static): the vendor's signature.
  void Reset(sim::Site site = sim::Site()) { sim::reset_pipe({"TPipe::Reset", site}); }

  template <TPosition Position, int32_t Depth>
  bool InitBuffer(TQue<Position, Depth>& queue, uint8_t buffers, uint32_t bytes,
                  sim::Site site = sim::Site()) {
    constexpr bool inward = Position == TPosition::VECIN;
    queue.queue_ = sim::make_queue(inward ? sim::Pipe::mte2 : sim::Pipe::vector,
                                   inward ? sim::Pipe::vector : sim::Pipe::mte3, Depth, buffers,
                                   bytes, {"InitBuffer", site});
    return true;
  }
  template <TPosition Position>
  bool InitBuffer(TBuf<Position>& buffer, uint32_t bytes, sim::Site site = sim::Site()) {
    buffer.bytes_ = sim::make_buffer(bytes, {"InitBuffer", site});
    return true;
  }
};

}  // namespace simulated
}  // namespace AscendC
