// What describes any instruction: its name and source line, its element types and its tensors.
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

/// The vendor's name for an instruction, and where the kernel calls it.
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
  int4  ///< Two to a byte. Sizes and counts are in those bytes, except in a Cast.
};
/// Only a vector core has `vector`, and only a cube core the last three.
enum class Pipe : std::uint8_t { scalar, vector, mte2, mte3, mte1, cube, fixpipe };
/// A core's own memories. A vector core has the unified buffer (UB), and a cube core the others.
enum class Memory : std::uint8_t { ub, l1, l0a, l0b, l0c, bias_table, fixpipe_buffer };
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

/// Part of a buffer in one of a core's memories. Offsets and sizes are in bytes.
struct Local {
  Buffer* buffer = nullptr;
  std::uint32_t generation = 0;  ///< Which AllocTensor of the buffer this came from.
  std::uint64_t offset = 0;
  std::uint64_t size = 0;
  Type type = Type::uint8;
  Memory memory = Memory::ub;
};

/// Part of global memory (GM).
struct Global {
  std::uintptr_t address = 0;
  std::uint64_t size = UINT64_MAX;  ///< Unbounded, unless SetGlobalBuffer was given a length.
  Type type = Type::uint8;
  bool bypasses_l2 = false;
  Site set_at{"", 0};  ///< The call of SetGlobalBuffer, if there was one.
};

constexpr std::size_t size_of(Type type) {
  constexpr std::size_t sizes[] = {4, 2, 2, 1, 1, 2, 2, 4, 4, 8, 8, 1};
  return sizes[static_cast<int>(type)];
}

/// Returns the part of the tensor that starts at its element `index`.
inline Global advanced(Global tensor, std::int64_t index) {
  const std::uint64_t bytes = static_cast<std::uint64_t>(index) * size_of(tensor.type);
  tensor.address += bytes;
  tensor.size -= bytes < tensor.size ? bytes : tensor.size;
  return tensor;
}

/// Returns the part of the tensor that starts so many bytes in.
inline Local after_bytes(Local tensor, std::uint64_t bytes) {
  tensor.offset += bytes;
  tensor.size -= bytes < tensor.size ? bytes : tensor.size;
  return tensor;
}

double decode(Type type, const void* element);
/// Integers saturate and take NaN as 0.
void encode(Type type, double value, Rounding rounding, void* element);

/// Throws Fault with `reason`, unless `condition` holds.
void require(bool condition, const char* reason, const Instruction& at);

}  // namespace wavetile::sim
