// What the Ascend C templates reduce to: untyped requests to the core that is running.
//
// A request has the name of the vendor's instruction. Its `execute`, in src/instructions, shows it
// to the checks in src/checks and then carries it out. Where several of the vendor's functions
// share a request, `at` names the one that the kernel called.
#pragma once

#include <array>
#include <optional>
#include <span>

#include "wavetile/sim/instruction_table.h"
#include "wavetile/sim/operands.h"

namespace wavetile::sim {

// What the vendor's compiler and runtime tell a kernel, or are told by it.

/// Sets which cores a block has. It counts when the launch's first core says so.
void declare_kernel_type(KernelType type);
/// The same, unless the launch or the kernel declares a type. The vendor's compiler infers one from
/// the kernel's instructions.
void infer_kernel_type(KernelType type);
/// `g_coreType`: 1 on a cube core, and 2 on a vector core. `is_cube_only` is ASCENDC_CUBE_ONLY.
std::int32_t core_type(bool is_cube_only);
/// False on a core that runs only to see what it would do, and that the device may not even have.
bool may_print();
/// Notes the kernel's `__kfc_workspace__`, whose start is the system's.
void declare_system_workspace(const void* address);
/// GetUserWorkspace. The kernel may store unwritten values in what it returns.
std::uint8_t* user_workspace(std::uint8_t* workspace, const Site& site);
std::uint8_t* system_workspace();
std::uint64_t tiling_key();
bool tiling_key_is(std::uint64_t key);
/// Vector cores and cube cores are numbered separately.
std::uint32_t block_index();
std::uint32_t block_count();
/// How many cores of this one's kind a block has.
std::uint32_t cores_per_block();
/// Places an array that is declared `__ubuf__`. A declaration gets the same place each time.
void* place_array(const void* declaration, std::uint64_t bytes, const Instruction& at);
/// Returns a tensor that the kernel gives an address. It ends with its memory, or before if `bytes`
/// is not 0.
Local place_by_hand(Memory memory, std::uint64_t address, std::uint64_t bytes,
                    const Instruction& at);
/// Returns the rest of a memory from `pointer` on, which came from GetPhyAddr or `place_array`.
Local tensor_at_pointer(std::uint64_t pointer, Type type, const Instruction& at,
                        Memory memory = Memory::ub);
/// Returns the line of a call that could pass no Site. Outside the command, that is `otherwise`.
Site site_of_call(const void* return_address, const Site& otherwise = Site());
/// From here on, the compiler adds no synchronisation for this core, as for the C API.
void switch_off_auto_sync();
/// Returns `value` as the instruction's field of so many `bits` holds it. If it does not fit, the
/// check `out-of-range` fails.
std::int64_t narrowed(std::int64_t value, int bits, const char* field, const Instruction& at);
/// Orders two pipes as a SetFlag and a WaitFlag inside the vendor's library do.
void order_pipes(Pipe first, Pipe second);

/// A member of the vendor's parameter structs that has 8 or 16 bits. It is wider here, so that a
/// value that does not fit is still known when an instruction uses it.
using Field = std::int32_t;

// The parts of requests.

/// A TBufPool's part of a memory, which buffers are cut from. Pools may overlap each other.
struct Pool {
  std::uint64_t begin = 0;
  std::uint64_t size = 0;
  std::uint64_t used = 0;
};

/// The vendor's blockCount, blockLen and strides, all in bytes. In UB, each block is padded to
/// whole data blocks of 32 bytes.
struct CopyShape {
  std::uint64_t blocks;
  std::uint64_t block_bytes;
  std::uint64_t src_gap;
  std::uint64_t dst_gap;
  std::uint64_t dropped_bytes = 0;  ///< What a count had beyond its whole data blocks.

  static constexpr CopyShape of_count(std::uint64_t bytes) {
    return {1, bytes / 32 * 32, 0, 0, bytes % 32};
  }
};

struct Padding {
  bool has_value = false;
  std::uint64_t left = 0;  ///< In elements.
  std::uint64_t right = 0;
  std::uint64_t value = 0;  ///< One element's bytes.
};

/// A row of the instruction table.
enum class Operation : std::uint8_t {
#define WAVETILE_SIM_NAME(Name, ...) Name,
  WAVETILE_SIM_BASIC_TABLE(WAVETILE_SIM_NAME) WAVETILE_SIM_MATHS_TABLE(WAVETILE_SIM_NAME)
#undef WAVETILE_SIM_NAME
};
enum class Reduction : std::uint8_t { sum, max, min };
/// What a maximum or a minimum writes. The vendor calls this ReduceOrder.
enum class ReduceOutput : std::uint8_t { value_and_index, index_and_value, value, index };
enum class Comparison : std::uint8_t { less, greater, equal, at_most, at_least, unequal };

/// An operand of a vector instruction, which runs as a series of repeats of 8 data blocks. The
/// strides are start to start, in data blocks.
struct Strided {
  Local tensor;
  std::int64_t block_stride = 1;
  std::int64_t repeat_stride = 8;
  /// The widths of the vendor's fields for those two.
  std::uint8_t block_stride_bits = 16;
  std::uint8_t repeat_stride_bits = 16;
};

/// One or two tensors. If `scalar` is not null, that element takes the place of the second.
struct Sources {
  std::span<const Strided> tensors;
  const void* scalar = nullptr;
};

/// The elements that a vector instruction covers: a count, or a mask and a number of repeats.
struct Extent {
  /// With a plain `count`, the operands are dense and their repeat strides are ignored.
  enum class Form : std::uint8_t { count, strided_count, first_lanes, lane_bits, mask_register };

  static Extent of(std::int64_t count) { return {Form::count, count, {}}; }
  static Extent of(std::uint64_t lanes, std::int64_t repeats) {
    return {Form::first_lanes, repeats, {lanes, 0}};
  }
  static Extent of(const std::uint64_t* bits, std::int64_t repeats) {
    return {Form::lane_bits, repeats, {bits[0], bits[1]}};
  }

  bool is_count() const { return form <= Form::strided_count; }

  Form form;
  std::int64_t number;  ///< Of elements for a count, and otherwise of repeats.
  std::array<std::uint64_t, 2> mask;
  int repeat_bits = 8;  ///< The width of the field for the number of repeats.
};

/// Returns the extent of an instruction that was given `mask`. With `sets_mask`, the vendor's
/// isSetMask, the mask goes into the mask register. Otherwise the register is used in its place.
Extent apply_mask(const Extent& mask, bool sets_mask);
/// The same for an instruction that was given a count, which leaves every lane switched on.
Extent apply_count(std::int64_t count, bool sets_mask = true);

/// A matrix in UB whose rows are `pitch` elements apart.
struct Matrix {
  Local tensor;
  std::int64_t rows;
  std::int64_t columns;
  std::int64_t pitch;
};

/// What a maths routine takes besides its operands.
struct RoutineDetails {
  const Local* scratch = nullptr;  ///< Without it, the routine takes what the TPipe has left.
  bool scalar_comes_first = false;
  double parameter = 0;  ///< The `z` of the routine's formula.
};

/// Which elements GatherMask keeps. If `bits` has a tensor, they are those whose bit is set there.
/// Otherwise `built_in` is the number of one of the device's seven patterns.
struct GatherMaskPattern {
  bool has_bits() const { return bits.tensor.buffer != nullptr; }

  Strided bits;
  int built_in = 0;
};

/// TransDataTo5HD's sixteen data blocks, which move on by `repeat_stride` with each repeat.
struct BlockList {
  std::array<Local, 16> blocks;
  std::int64_t repeat_stride = 0;
  bool is_high_half = false;  ///< Elements of one byte use only half of each block.
};

/// A number of records for each of MrgSort's four lists.
using MrgSortCounts = std::array<std::uint32_t, 4>;

namespace request {

// The core as a whole.

/// Switches atomic copies and counter mode off, and every lane on.
struct InitSocState {
  void execute() const;
};
/// Returns the system's counter, which goes on by one tick with each call.
struct GetSystemCycle {
  Instruction at;
  std::int64_t execute() const;
};

// Buffers and queues.

struct TPipeInit {
  Instruction at;
  void execute() const;
};
struct TPipeReset {
  Instruction at;
  void execute() const;
};
struct TPipeDestroy {
  void execute() const noexcept;
};
struct TBufPoolReset {
  Memory memory;
  Pool& pool;
  Instruction at;
  void execute() const;
};
/// `producer` fills the buffers and `consumer` reads them. A null `pool` means the TPipe itself.
struct TQueInitBuffer {
  Memory memory;
  Pipe producer;
  Pipe consumer;
  int depth;
  std::uint32_t buffers;
  std::uint32_t bytes;
  Pool* pool;
  Instruction at;
  Queue* execute() const;
};
/// Also serves InitBufPool.
struct TBufInitBuffer {
  Memory memory;
  std::uint32_t bytes;
  Pool* pool;
  Instruction at;
  Local execute() const;
};
struct GetWithOffset {
  Local buffer;
  std::uint64_t offset;
  std::uint64_t bytes;
  Instruction at;
  Local execute() const;
};
/// Returns the UB that the TPipe has not given out.
struct PopStackBuffer {
  Instruction at;
  Local execute() const;
};
/// A LocalTensor that the kernel places itself, without a TPipe.
struct LocalTensorAt {
  std::uint64_t address;
  std::uint64_t bytes;
  Instruction at;
  Memory memory = Memory::ub;
  Local execute() const;
};
struct AllocTensor {
  Queue* queue;
  Instruction at;
  Local execute() const;
};
struct EnQue {
  Queue* queue;
  Local tensor;
  Instruction at;
  const Pipe* producer = nullptr;  ///< Null means the queue's own.
  void execute() const;
};
struct DeQue {
  Queue* queue;
  Instruction at;
  const Pipe* consumer = nullptr;  ///< Null means the queue's own.
  Local execute() const;
};
struct FreeTensor {
  Queue* queue;
  Local tensor;
  Instruction at;
  void execute() const;
};
/// Serves GetTensorCountInQue, HasTensorInQue, VacantInQue and HasIdleBuffer.
struct TQueCounts {
  struct Counts {
    int queued;
    int depth;
    int idle;
  };
  Queue* queue;
  Instruction at;
  Counts execute() const;
};

// Order between a core's pipes.

/// Returns the lowest id that is free. AllocEventID is the same, and also `allocates` it.
struct FetchEventID {
  Pipe from;
  Pipe to;
  bool allocates;
  Instruction at;
  std::int32_t execute() const;
};
struct ReleaseEventID {
  Pipe from;
  Pipe to;
  std::int32_t id;
  void execute() const;
};
struct SetFlag {
  Pipe from;
  Pipe to;
  std::int32_t id;
  Instruction at;
  void execute() const;
};
struct WaitFlag {
  Pipe from;
  Pipe to;
  std::int32_t id;
  Instruction at;
  void execute() const;
};
struct PipeBarrier {
  Pipe pipe;
  Instruction at;
  void execute() const;
};
struct PipeBarrierAll {
  void execute() const;
};

// Order between cores.

struct SyncAll {
  bool includes_cube_cores;
  Instruction at;
  void execute() const;
};
/// The form of SyncAll that takes workspaces. It is a barrier for the first `cores` cores.
struct SoftSyncAll {
  std::uint32_t cores;
  Instruction at;
  void execute() const;
};
struct CrossCoreSetFlag {
  /// 0 is for all cores of this kind, 1 for a block's vector cores, and 2 for its other kind.
  int mode;
  std::optional<Pipe> pipe;  ///< `nullopt` means PIPE_ALL.
  std::uint32_t id;
  Instruction at;
  void execute() const;
};
struct CrossCoreWaitFlag {
  std::uint32_t id;
  Instruction at;
  void execute() const;
};
/// Sends a signal that one IBWait with the same `sender` and `id` takes. GroupBarrier,
/// NotifyNextBlock and WaitPreBlock are made of these two.
struct IBSet {
  std::uint32_t sender;
  std::uint32_t id;
  Instruction at;
  void execute() const;
};
struct IBWait {
  std::uint32_t sender;
  std::uint32_t id;
  Instruction at;
  void execute() const;
};

// Copies. The first two also serve DataCopyPad, and on a cube core they are with L1.

struct DataCopyFromGm {
  Local dst;
  Global src;
  CopyShape shape;
  Padding padding;
  Instruction at;
  void execute() const;
};
struct DataCopyToGm {
  Global dst;
  Local src;
  CopyShape shape;
  Instruction at;
  void execute() const;
};
struct DataCopyUbToUb {
  Local dst;
  Local src;
  CopyShape shape;
  Instruction at;
  void execute() const;
};
/// Writes `count` copies of one element. Also serves InitGlobalMemory and InitOutput.
struct Fill {
  Global dst;
  const void* value;
  std::uint64_t count;
  std::uint64_t buffer_bytes;  ///< It first fills this much of the spare UB, and copies from there.
  Instruction at;
  void execute() const;
};
/// Serves SetAtomicAdd, SetAtomicMax, SetAtomicMin and SetAtomicNone.
struct SetAtomic {
  Atomic atomic;
  Instruction at;
  void execute() const;
};
struct SetAtomicType {
  Type type;
  void execute() const;
};
/// Sets the value for the padding of a DataCopyPad that gives none.
struct SetPadValue {
  const void* value;
  Type type;
  void execute() const;
};

// The scalar unit. Each `element` is a tensor that starts at the element in question.

struct LocalGetValue {
  Local element;
  void* value;
  Instruction at;
  void execute() const;
};
struct LocalSetValue {
  Local element;
  const void* value;
  Instruction at;
  void execute() const;
};
struct GlobalGetValue {
  Global element;
  void* value;
  Instruction at;
  void execute() const;
};
struct GlobalSetValue {
  Global element;
  const void* value;
  Instruction at;
  void execute() const;
};
/// Outside the command, nothing checks the pointer's use, so the `bytes` count as written.
struct GetPhyAddr {
  Local tensor;
  std::uint64_t bytes;
  void* execute() const;
};
/// A LocalTensor's operator(). The caller may read or write the element that it returns.
struct LocalElement {
  Local element;
  Instruction at;
  void* execute() const;
};
/// The same for a GlobalTensor.
struct GlobalElement {
  Global element;
  Instruction at;
  void* execute() const;
};
struct ReadGmByPassDCache {
  Global element;
  void* value;
  Instruction at;
  void execute() const;
};
struct WriteGmByPassDCache {
  Global element;
  const void* value;
  Instruction at;
  void execute() const;
};
struct DataCacheCleanAndInvalid {
  const Global* element;  ///< Null means every line of the cache.
  Instruction at;
  void execute() const;
};
/// GET_TILING_DATA.
struct GetTilingData {
  const void* address;
  void* tiling;
  std::uint64_t bytes;
  Instruction at;
  void execute() const;
};
/// Prints the first `count` elements, with a question mark for each that nothing has written.
struct LocalDumpTensor {
  Local tensor;
  std::uint32_t label;
  std::uint32_t count;
  Instruction at;
  void execute() const;
};
struct GlobalDumpTensor {
  Global tensor;
  std::uint32_t label;
  std::uint32_t count;
  Instruction at;
  void execute() const;
};

// The mask register, which holds a bit for each lane, or in counter mode a count of elements.

struct SetMaskCount {
  Instruction at;
  void execute() const;
};
struct SetMaskNorm {
  void execute() const;
};
struct SetVectorMask {
  Extent mask;
  Instruction at;
  void execute() const;
};

// Vector arithmetic.

/// A BASIC row of the instruction table, such as Add.
struct BasicInstruction {
  Operation operation;
  Strided dst;
  Sources sources;
  Extent extent;
  Instruction at;
  void execute() const;
};
/// A MATHS row of the instruction table, such as Tanh.
struct MathsRoutine {
  Operation operation;
  Local dst;
  Sources sources;
  std::int64_t count;
  RoutineDetails details;
  Instruction at;
  void execute() const;
};
struct Cast {
  Strided dst;
  Strided src;
  Rounding rounding;
  Extent extent;
  Instruction at;
  void execute() const;
};
/// Sets what a Cast from int32 to half multiplies by.
struct SetDeqScale {
  double scale;
  void execute() const;
};
/// Writes `first`, `first + step` and so on. Also serves Arange.
struct CreateVecIndex {
  Strided dst;
  double first;
  double step;
  Extent extent;
  Instruction at;
  void execute() const;
};

// Comparisons. Their results are a bit for each element, low bit first. Null `bits` mean the core's
// own 128, which the vendor calls CmpMask.

/// Also serves CompareScalar.
struct Compare {
  Comparison comparison;
  const Local* bits;
  Sources sources;
  Extent extent;
  Instruction at;
  void execute() const;
};
struct Select {
  Strided dst;
  const Local* bits;
  bool repeats_share_bits;  ///< Otherwise each repeat takes the next bits.
  Sources sources;
  Extent extent;
  Instruction at;
  void execute() const;
};
struct GetCmpMask {
  Local dst;
  Instruction at;
  void execute() const;
};
struct SetCmpMask {
  Local src;
  Instruction at;
  void execute() const;
};

// Reductions. WholeReduce serves WholeReduceSum, WholeReduceMax and WholeReduceMin, and so on.

/// Writes a result for each repeat. Also serves ReduceRepeat.
struct WholeReduce {
  Reduction reduction;
  Local dst;
  std::int64_t dst_stride;  ///< In results.
  ReduceOutput output;
  Strided src;
  Extent extent;
  Instruction at;
  void execute() const;
};
/// Writes a result for each data block. Also serves ReduceDataBlock.
struct BlockReduce {
  Reduction reduction;
  Local dst;
  std::int64_t dst_stride;  ///< The unit is all the results of one repeat.
  Strided src;
  Extent extent;
  Instruction at;
  void execute() const;
};
/// Writes a result for each two neighbours. Also serves ReducePairElem.
struct PairReduce {
  Reduction reduction;
  Local dst;
  std::int64_t dst_stride;  ///< The unit is all the results of one repeat.
  Strided src;
  Extent extent;
  Instruction at;
  void execute() const;
};
/// Writes one result.
struct Reduce {
  Reduction reduction;
  Local dst;
  ReduceOutput output;
  Strided src;
  Local scratch;
  Extent extent;
  Instruction at;
  void execute() const;
};
/// Writes a result for each row, or else for each column, times `scale`. Serves the forms of
/// ReduceSum, ReduceMax, ReduceMin and ReduceMean that take a Pattern, and Sum and Mean.
struct ReduceWithPattern {
  Reduction reduction;
  Local dst;
  Matrix src;
  bool by_rows;
  double scale;
  Instruction at;
  void execute() const;
};
/// Writes running sums along each row, or else down each column.
struct CumSum {
  Local dst;
  Matrix src;
  bool along_rows;
  Instruction at;
  void execute() const;
};
/// Returns the last reduction's result over all its repeats. Also serves GetReduceMaxMinCount.
struct GetAccVal {
  std::uint32_t* index;  ///< Unless it is null, gets the place of a maximum or a minimum.
  Instruction at;
  double execute() const;
};

// Moves.

struct Duplicate {
  Strided dst;
  const void* scalar;
  Extent extent;
  Instruction at;
  void execute() const;
};
/// Each repeat takes 8 elements, and fills a data block with each.
struct Brcb {
  Strided dst;
  Local src;
  std::int64_t repeats;
  Instruction at;
  void execute() const;
};
/// Makes a matrix by repeating a row, or else a column.
struct Broadcast {
  Local dst;
  Local src;
  std::int64_t rows;
  std::int64_t columns;
  bool repeats_a_row;
  Instruction at;
  void execute() const;
};
struct Copy {
  Strided dst;
  Strided src;
  Extent extent;
  Instruction at;
  void execute() const;
};
struct Gather {
  Strided dst;
  Local src;
  Local byte_offsets;
  std::uint64_t base;
  Extent extent;
  Instruction at;
  void execute() const;
};
/// Each repeat fetches 8 data blocks.
struct Gatherb {
  Strided dst;
  Local src;
  Local byte_offsets;
  std::int64_t repeats;
  Instruction at;
  void execute() const;
};
/// Packs the elements that the pattern keeps, and returns how many those are.
struct GatherMask {
  Local dst;
  Strided src;
  GatherMaskPattern pattern;
  std::int64_t repeats;
  std::int64_t elements_per_repeat;
  Instruction at;
  std::uint64_t execute() const;
};
/// Transposes `count` dense matrices. Only those of 16 by 16 may be transposed in place.
struct Transpose {
  Local dst;
  Local src;
  std::int64_t count;
  std::int64_t rows;
  std::int64_t columns;
  Instruction at;
  void execute() const;
};
/// Takes the source's blocks as the rows of a matrix, and writes its columns one after another.
struct TransDataTo5HD {
  BlockList dst;
  BlockList src;
  std::int64_t repeats;
  Instruction at;
  void execute() const;
};

// Sorting works on records of 8 bytes, a score and an index, from the highest score down.

/// Sorts each run of `run_length` scores by itself. Also serves Sort32.
struct Sort {
  Local dst;
  Local scores;
  Local indices;
  std::int64_t count;
  std::int64_t run_length;
  Instruction at;
  void execute() const;
};
struct MrgSort {
  Local dst;
  std::array<Local, 4> lists;
  MrgSortCounts lengths;
  bool stops_at_first_end;
  std::int64_t repeats;
  Instruction at;
  void execute() const;
};
/// Returns how many records the last MrgSort took from each list.
struct GetMrgSortResult {
  MrgSortCounts execute() const;
};
struct Extract {
  Local scores;
  Local indices;
  Local records;
  std::int64_t count;
  Instruction at;
  void execute() const;
};

}  // namespace request
}  // namespace wavetile::sim
