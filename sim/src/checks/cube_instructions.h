// What the cube core's instructions accept, and the turns that unit flags give them.
#pragma once

#include <numeric>

#include "checks/findings.h"
#include "machine/events.h"
#include "machine/numbers.h"

namespace wavetile::sim::checks {

class CubeInstructions {
 public:
  static void on(const Core& core, const event::CubeOperand& operand) {
    const auto& [tensor, name, memories, alignment, at] = operand;
    if (tensor.buffer == nullptr) return;  // Its first access reports that.
    if (!is_among(tensor.memory, memories)) {
      std::string choices;
      for (const Memory memory : memories) choices += text(choices.empty() ? "" : " or ", memory);
      fault(core, at, "position: ", name, " must be in ", choices, ", and is in ", tensor.memory);
    }
    if (tensor.offset % alignment != 0) {
      fault(core, at, "misaligned: ", name, " starts ", tensor.offset % alignment,
            " bytes past a multiple of ", alignment, " in ", tensor.memory);
    }
  }

  static void on(const Core& core, const event::LocalAccess& access) {
    // A vector core's message to its cube core, on MTE3, stands for that core's accesses too.
    if (!core.has(access.tensor.memory) && !(core.has_matmul && access.by.pipe == Pipe::mte3))
      fault(core, access.by.at, "position: it cannot use a tensor in ", access.tensor.memory);
  }

  static void on(const Core& core, const request::DataCopyFromGm& copy) {
    if (copy.dst.memory == Memory::ub) return;
    on(core,
       event::CubeOperand{copy.dst, "dst", {Memory::ub, Memory::l1}, data_block_bytes, copy.at});
  }
  static void on(const Core& core, const request::DataCopyToGm& copy) {
    if (copy.src.memory == Memory::ub) return;
    on(core,
       event::CubeOperand{copy.src, "src", {Memory::ub, Memory::l1}, data_block_bytes, copy.at});
  }

  static void on(const Core& core, const request::DataCopyNd2Nz& copy) {
    constexpr std::int64_t most_matrices = 4095;
    constexpr std::int64_t most_rows = 16384;
    require_within(core, "ndNum", copy.matrices, 0, most_matrices, copy.at);
    require_within(core, "nValue", copy.rows, 0, most_rows, copy.at);
    // A stride that is never taken is harmless.
    if (copy.rows > 1)
      require_within(core, "dstNzNStride", copy.dst_row_stride, 1, most_rows, copy.at);
    const std::int64_t strips = ceil_div(copy.columns, elements_per_block(copy.dst.type));
    if (copy.rows == 0 || strips <= 1) return;
    require_within(core, "dstNzC0Stride", copy.dst_strip_stride, 1, most_rows, copy.at);
    const std::int64_t common = std::gcd(copy.dst_row_stride, copy.dst_strip_stride);
    if (copy.dst_strip_stride / common < copy.rows && copy.dst_row_stride / common < strips)
      report(core, Check::overlap, copy.at,
             "forbidden overlap: with this dstNzC0Stride, one strip overwrites another");
  }

  static void on(const Core& core, const request::FillCubeMemory& fill) {
    if (size_of(fill.dst.type) != 2 && size_of(fill.dst.type) != 4)
      fault(core, fill.at, "unsupported type: it writes nothing for ", fill.dst.type,
            "; fill elements of 16 or 32 bits");
  }

  static void on(const Core& core, const request::DataCopyFromL1& copy) {
    const auto [from, to] = std::pair(copy.src.type, copy.dst.type);
    const bool is_taken = from == Type::half ? to == Type::float32 : from == to;
    if (copy.dst.memory == Memory::bias_table && !is_taken)
      fault(core, copy.at, "unsupported type: the bias table takes no ", to, " from ", from);
  }

  static void on(const Core& core, const request::LoadData& load) {
    const bool is_int4 = load.dst.type == Type::int4;
    if (load.transpose == request::LoadData::Transpose::fractals && size_of(load.dst.type) != 2) {
      fault(
          core, load.at,
          "unsupported type: ifTranspose is for elements of 16 bits; LoadDataWithTranspose takes ",
          load.dst.type);
    }
    require(load.transpose == request::LoadData::Transpose::none || !is_int4 ||
                load.dst.memory == Memory::l0b,
            "unsupported type: int4b_t is transposed only on its way to L0B", load.at);
  }

  static void on(const Core& core, const request::LoadData3D& load) {
    const std::int64_t per_block = elements_per_block(load.dst.type);
    if (size_of(load.dst.type) == 1 && (load.transposes || load.dst.memory == Memory::l0b))
      fault(core, load.at, "unsupported type: it does not transpose ", load.dst.type,
            ", as a load to L0B would");
    if (load.first_column % per_block != 0)
      fault(core, load.at, "out of range: kStartPt must be a multiple of ", per_block);
    if (load.channels % per_block != 0)
      unsupported(core, load.at, "a channelSize that does not fill whole data blocks");
  }

  static void on(const Core& core, const request::Mmad& mmad) {
    const Type factors = mmad.a.type;
    const Type sums = type_of_sums(factors);
    const bool is_factor =
        is_among(factors, {Type::half, Type::bfloat16, Type::float32, Type::int8, Type::int4});
    if (!is_factor || mmad.b.type != factors || mmad.c.type != sums) {
      fault(core, mmad.at, "unsupported type: the cube does not multiply ", factors, " by ",
            mmad.b.type, " into ", mmad.c.type);
    }
    require(!mmad.is_sparse || mmad.m != 1, "out of range: a sparse product has no form for m = 1",
            mmad.at);
    require_unit_flag(mmad.unit_flag, mmad.at);
  }

  static void on(const Core& core, const request::Fixpipe& store) {
    const Type from = store.src.type;
    const Type to = type_of(store.dst);
    if (!converts(store.conversion, from, to))
      fault(core, store.at, "unsupported type: this quantPre does not turn ", from, " into ", to);
    require_unit_flag(store.unit_flag, store.at);
    require(store.conversion < Conversion::int32_to_half || store.codes.index() > 0,
            "out of range: this quantPre needs codes, and nothing has set them", store.at);
    require(!store.is_nd || store.matrices,
            "out of range: an ND result needs SetFixpipeNz2ndFlag first", store.at);
    if (overwrites_itself(store)) {
      report(core, Check::overlap, store.at, "forbidden overlap: with this dstStride, one ",
             store.is_nd ? "row" : "strip", " overwrites another");
    }
    require(!store.splits_channels || (from == Type::float32 && to == from && !store.is_nd),
            "out of range: channels are split only in an NZ result of floats", store.at);
    if (const auto* global = std::get_if<Global>(&store.dst)) {
      require(store.is_nd || global->address % data_block_bytes == 0,
              "misaligned: an NZ result must start on a multiple of 32 bytes", store.at);
    } else {
      require(!store.is_nd && size_of(to) < size_of(from),
              "out of range: a result in L1 must be NZ, and of a narrower type", store.at);
    }
  }

  static void on(const Core& core, const event::KernelEnded& /*end*/) {
    const auto full = std::ranges::find_if(core.unit_flags, &UnitFlag::is_full);
    if (full == core.unit_flags.end()) return;
    report(core, Check::leftover_state, full->changed_by.at,
           "leftover state: no Fixpipe with unitFlag 3 empties all that it has filled, so the next "
           "kernel's Mmad may wait for ever");
  }

  static void on(const Core& core, const event::UnitFlagAwaited& wait) {
    const auto& [flag, fills, at] = wait;
    if (flag.is_full != fills) return;
    if (fills) {
      fault(core, at, "deadlock: its unitFlag waits for a Fixpipe to empty the part of L0C that ",
            flag.changed_by.at, " has filled; the last Fixpipe there needs unitFlag 3");
    }
    fault(core, at,
          "deadlock: its unitFlag waits for an Mmad with unitFlag 3 to fill all that it copies",
          flag.changed_by.number > 0 ? text(", since ", flag.changed_by.at, " emptied it") : "");
  }

 private:
  static void require_within(const Core& core, const char* field, std::int64_t value,
                             std::int64_t least, std::int64_t most, const Instruction& at) {
    if (value < least || value > most)
      fault(core, at, "out of range: ", field, " is ", value, "; it must be from ", least, " to ",
            most);
  }

  static void require_unit_flag(int unit_flag, const Instruction& at) {
    require(unit_flag == 0 || unit_flag == 2 || unit_flag == 3,
            "out of range: unitFlag must be 0, 2 or 3", at);
  }

  static bool overwrites_itself(const request::Fixpipe& store) {
    if (store.is_nd) return store.m > 1 && store.dst_stride < store.n;
    const std::int64_t per_block = elements_per_block(type_of(store.dst));
    const std::int64_t width =
        store.splits_channels ? per_block : std::max<std::int64_t>(per_block, fractal_side);
    return store.n > width && store.dst_stride * per_block < store.m * width;
  }

  static bool converts(Conversion conversion, Type from, Type to) {
    using enum Conversion;
    const bool is_byte = to == Type::int8 || to == Type::uint8;
    switch (conversion) {
      case none: return from == to && (from == Type::float32 || from == Type::int32);
      case float_to_half: return from == Type::float32 && to == Type::half;
      case float_to_bfloat16: return from == Type::float32 && to == Type::bfloat16;
      case int32_to_half: return from == Type::int32 && to == Type::half;
      case float_to_byte: return from == Type::float32 && is_byte;
      case int32_to_byte: break;
    }
    return from == Type::int32 && is_byte;
  }
};

}  // namespace wavetile::sim::checks
