// What the Ascend C templates reduce to: untyped requests to the core that is running.
#pragma once

#include <cstdint>

namespace wavetile::sim {

/// As a default argument, this is the caller's line.
struct Site {
  explicit Site(const char* caller_file = __builtin_FILE(), int caller_line = __builtin_LINE())
      : file(caller_file), line(caller_line) {}
  const char* file;
  int line;
};

struct Instruction {
  const char* name;
  Site site;
};

enum class Type : std::uint8_t {
  float32,
  half,
  bfloat16,
  int8,
  uint8,
  int16,
  uint16,
  int32,
  uint32,
  int64,
  uint64,
  int4  ///< Two to a byte. Sizes and counts of it are of those bytes, but in a cast.
};
enum class Pipe : std::uint8_t { scalar, vector, mte2, mte3 };
enum class Rounding : std::uint8_t { none, nearest_even, floor, ceil, nearest_away, trunc, odd };
enum class KernelType : std::uint8_t {
  vector_only,
  vector_with_barrier,
  cube_and_two_vectors,
  cube_only,
  cube_and_one_vector
};
/// What a copy to GM does with the value that is there.
enum class Atomic : std::uint8_t { none, add, max, min };

struct Buffer;
struct Queue;

/// Part of a buffer in the unified buffer (UB). Offsets and sizes are in bytes.
struct Local {
  Buffer* buffer = nullptr;
  std::uint32_t lease = 0;  ///< Which AllocTensor of the buffer this came from.
  std::uint64_t offset = 0;
  std::uint64_t size = 0;
  Type type = Type::uint8;
};

/// Part of global memory (GM).
struct Global {
  std::uintptr_t address = 0;
  std::uint64_t size = UINT64_MAX;  ///< Unbounded, unless SetGlobalBuffer was given a length.
  Type type = Type::uint8;
  bool bypasses_l2 = false;
};

constexpr std::size_t size_of(Type type) {
  constexpr std::size_t sizes[] = {4, 2, 2, 1, 1, 2, 2, 4, 4, 8, 8, 1};
  return sizes[static_cast<int>(type)];
}

/// The tensor from its element `index` on.
inline Global advanced(Global tensor, std::int64_t index) {
  const std::uint64_t bytes = static_cast<std::uint64_t>(index) * size_of(tensor.type);
  tensor.address += bytes;
  tensor.size -= bytes < tensor.size ? bytes : tensor.size;
  return tensor;
}

/// Blocks with gaps between them. All in bytes, and in UB each block fills whole 32-byte units.
struct CopyShape {
  std::uint64_t blocks;
  std::uint64_t block_bytes;
  std::uint64_t source_gap;
  std::uint64_t destination_gap;
};

struct Padding {
  bool has_value = false;
  std::uint64_t left = 0;  ///< In elements.
  std::uint64_t right = 0;
  std::uint64_t value = 0;  ///< One element's bytes.
};

double decode(Type type, const void* element);
/// Integers saturate and take NaN as 0.
void encode(Type type, double value, Rounding rounding, void* element);

/// Throws Fault with `reason`, unless `condition` holds.
void require(bool condition, const char* reason, const Instruction& at);

/// A mixed kernel's block is two vector cores, so this can double the cores of the launch.
void declare_kernel_type(KernelType type);
std::uint8_t* system_workspace();
/// The allocation that holds `address` may be given unwritten values.
void declare_workspace(const void* address);
std::uint64_t tiling_key();
std::uint32_t block_index();
std::uint32_t block_count();
/// The vector cores of a block.
std::uint32_t cores_per_block();
void sync_all(const Instruction& at);
/// Mode 0 is for all the vector cores, and 1 for those of a block.
void set_cross_core_flag(int mode, Pipe pipe, std::uint32_t id, const Instruction& at);
void wait_cross_core_flag(std::uint32_t id, const Instruction& at);
/// An event, which one wait takes, is named by a core and an id.
void post_event(std::uint32_t from, std::uint32_t id);
void await_event(std::uint32_t from, std::uint32_t id, const Instruction& at);
/// A barrier for the first `cores`.
void meet(std::uint32_t cores, const Instruction& at);

void open_pipe(const Instruction& at);
void reset_pipe(const Instruction& at);
void close_pipe() noexcept;
/// Part of UB that buffers are cut from. Pools may overlap each other.
struct Pool {
  std::uint64_t begin = 0;
  std::uint64_t size = 0;
  std::uint64_t used = 0;
};
/// `producer` fills the buffers and `consumer` reads them. A null pool is the TPipe's own.
Queue* make_queue(Pipe producer, Pipe consumer, int depth, std::uint32_t buffers,
                  std::uint32_t bytes, Pool* pool, const Instruction& at);
Local make_buffer(std::uint32_t bytes, Pool* pool, const Instruction& at);
Local part_of(Local buffer, std::uint64_t offset, std::uint64_t bytes, const Instruction& at);
void reset_pool(Pool& pool, const Instruction& at);
/// What the TPipe has not given out.
Local spare_buffer(const Instruction& at);
/// A tensor that the kernel places itself, without a TPipe.
Local place(std::uint64_t address, std::uint64_t bytes, const Instruction& at);
/// The same, for an array that the compiler would place. Each declaration has one place.
void* place_array(const void* declaration, std::uint64_t bytes, const Instruction& at);
/// The lowest id that is not taken. Only if `takes` does it then become so.
std::int32_t free_event_id(Pipe from, Pipe to, bool takes, const Instruction& at);
void release_event_id(Pipe from, Pipe to, std::int32_t id);
Local allocate(Queue* queue, const Instruction& at);
/// The pipes stand in for the queue's own, if they are given.
void enqueue(Queue* queue, const Local& tensor, const Instruction& at,
             const Pipe* producer = nullptr);
Local dequeue(Queue* queue, const Instruction& at, const Pipe* consumer = nullptr);
struct QueueState {
  int queued;
  int depth;
  int idle;
};
QueueState state_of(Queue* queue, const Instruction& at);
void release(Queue* queue, const Local& tensor, const Instruction& at);

void raise_flag(Pipe from, Pipe to, std::int32_t id, const Instruction& at);
void await_flag(Pipe from, Pipe to, std::int32_t id, const Instruction& at);
/// As a flag that is set and at once waited for.
void order(Pipe from, Pipe to);
void drain(Pipe pipe, const Instruction& at);
void drain_all();

void copy_in(const Local& destination, const Global& source, const CopyShape& shape,
             const Padding& padding, const Instruction& at);
void copy_out(const Global& destination, const Local& source, const CopyShape& shape,
              const Instruction& at);
/// Writes `count` copies of one element, through UB.
void fill(const Global& destination, const void* value, std::uint64_t count, const Instruction& at);
/// For this core's later copies to GM, which it then takes as of that type.
void set_atomic(Atomic atomic);
void set_atomic_type(Type type);
/// For padding whose copy gives no value.
void set_pad_value(const void* value, Type type);

/// The tensor's own bytes. What is done through them is not checked, so they count as written.
void* expose(const Local& tensor, std::uint64_t bytes);
/// UB from a pointer that `expose` gave on.
Local at_address(std::uint64_t pointer, Type type, const Instruction& at);
/// One element, which the caller may read or write.
void* refer_to(const Local& element, const Instruction& at);
void* refer_to(const Global& element, const Instruction& at);
void write_past_cache(void* address, Type type, const void* value, const Instruction& at);
void read_past_cache(const void* address, Type type, void* value, const Instruction& at);
void get_value(const Local& element, void* value, const Instruction& at);
void set_value(const Local& element, const void* value, const Instruction& at);
void get_value(const Global& element, void* value, const Instruction& at);
void set_value(const Global& element, const void* value, const Instruction& at);
/// Writes back and forgets the data cache's line at `element`, or all lines if that is null.
void flush_data_cache(const Global* element, const Instruction& at);
/// Prints the first `count` elements, with a question mark for one that nothing has written.
void dump(const Local& tensor, std::uint32_t label, std::uint32_t count, const Instruction& at);
void dump(const Global& tensor, std::uint32_t label, std::uint32_t count, const Instruction& at);
void read_tiling(const void* address, void* tiling, std::uint64_t bytes, const Instruction& at);

}  // namespace wavetile::sim
