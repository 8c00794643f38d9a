// A routine of the vendor's library, as a formula over whole matrices.
#pragma once

#include <memory>

#include "wavetile/sim/array.h"
#include "wavetile/sim/requests.h"

namespace wavetile::sim {

class BulkInstruction;

/// One call of a routine. It reports its operands to the checks, and is timed as a number of passes
/// over the main one.
class Routine {
 public:
  /// How many instructions of each kind cover the main operand. These are estimates, from the steps
  /// that the manual lists.
  struct Passes {
    int simple;
    int slow = 0;
    int reducing = 0;
  };

  Routine(const Matrix& main, const Passes& passes, const Instruction& at);
  ~Routine();
  Routine(const Routine&) = delete;
  Routine& operator=(const Routine&) = delete;

  Array read(const Matrix& matrix);
  /// Reads the main operand, which must be of half or float, in rows of whole data blocks.
  Array read_main_floats();
  /// Reads a tensor that has the main operand's sizes and pitch.
  Array read_like_main(const Local& tensor);
  Array read_row(const Local& tensor, std::int64_t count) {
    return read({tensor, 1, count, count});
  }
  /// Reads a value for each row of the main operand, which lie one after another.
  Array read_column(const Local& tensor) { return read({tensor, main_.rows, 1, 1}); }
  /// The same, where each value fills a data block.
  Array read_blocks(const Local& tensor);

  /// Rows are `pitch` elements apart, and what lies between them becomes unwritten.
  void write(const Local& tensor, const Array& values, std::int64_t pitch);
  void write(const Local& tensor, const Array& values) { write(tensor, values, values.columns()); }
  void write_like_main(const Local& tensor, const Array& values) {
    write(tensor, values, main_.pitch);
  }
  /// As `write`, but what lies between the rows stays as it was.
  void write_rows(const Local& tensor, const Array& values, std::int64_t pitch);
  /// Fills a data block with each value of `column`.
  void write_blocks(const Local& tensor, const Array& column);

 private:
  void write_matrix(const Matrix& matrix, const Array& values, bool keeps_gaps);

  Matrix main_;
  Instruction at_;
  std::unique_ptr<BulkInstruction> instruction_;  // Null on a cube core, which skips the routine.
};

}  // namespace wavetile::sim
