#include "instructions/repeats.h"

#include "checks/all_checks.h"

namespace wavetile::sim {
namespace {

std::uint64_t stride_bytes(std::int64_t stride, int bits, const char* field,
                           const Instruction& at) {
  return static_cast<std::uint64_t>(narrowed(stride, bits, field, at)) * data_block_bytes;
}

}  // namespace

void VectorRegister::fill(const void* element) {
  for (std::size_t i = 0; i < repeat_bytes / size_of(type); ++i)
    lane(i).assign(element, size_of(type));
}

Repeats::Repeats(Core& core, const Extent& extent, std::size_t element_bytes,
                 const costs::Vector& cost, const Instruction& at)
    : core_(core), extent_(extent), cost_(cost), lanes_per_repeat_(repeat_bytes / element_bytes) {
  notify(core, event::RepeatsStart{extent, lanes_per_repeat_, at});
  by_.at = at;
  if (extent.is_count()) {
    repeats_ = ceil_div(extent.number, static_cast<std::int64_t>(lanes_per_repeat_));
    runs_[run_count_++] = {0, lanes_per_repeat_};
  } else {
    find_runs();
    // The device skips an instruction that has no lane switched on.
    const std::int64_t repeats = narrowed(extent.number, extent.repeat_bits, "repeatTime", at);
    repeats_ = run_count_ > 0 ? repeats : 0;
    if (extent.form != Extent::Form::mask_register) core.registers.last_set.mask = at;
  }
  if (repeats_ == 0) return;
  by_ = core.issue(Pipe::vector, at);
  if (core.recorder) core.recorder->add_cycles(cost.start);
}

// The device ignores the mask's bits for lanes that the type lacks.
void Repeats::find_runs() {
  if (extent_.form == Extent::Form::first_lanes) {
    const std::size_t count = std::min<std::size_t>(extent_.mask[0], lanes_per_repeat_);
    if (count > 0) runs_[run_count_++] = {0, count};
    return;
  }
  for (std::size_t lane = 0; lane < std::min(max_lanes, lanes_per_repeat_); ++lane) {
    if ((extent_.mask.at(lane / 64) >> lane % 64 & 1U) == 0) continue;
    if (run_count_ == 0 || lanes() != lane) runs_[run_count_++].begin = lane;
    runs_[run_count_ - 1].end = lane + 1;
  }
}

int Repeats::bank_cycles() const {
  std::array<std::uint64_t, costs::bank_groups> last_block{};
  std::array<int, costs::bank_groups> reads{};
  for (const RepeatRange& range : ranges_read_) {
    if (range.element_bytes == 0) continue;
    for (auto [block, end] = data_blocks_of(range.begin, range.end - range.begin); block < end;
         ++block) {
      const std::uint64_t group = block % costs::bank_groups;
      if (reads[group] == 0 || last_block[group] != block) ++reads[group];
      last_block[group] = block;
    }
  }
  return std::max(1, std::ranges::max(reads));
}

bool Repeats::next() {
  if (core_.recorder && index_ >= 0) {
    const double share = cost_.goes_by_lanes
                             ? static_cast<double>(lanes()) / static_cast<double>(lanes_per_repeat_)
                             : 1;
    core_.recorder->add_cycles(cost_.per_repeat * share * bank_cycles());
  }
  ranges_read_.clear();
  if (++index_ >= repeats_) return false;
  notify(core_, event::NextRepeat{});
  // A count's last repeat may be short.
  if (index_ == repeats_ - 1 && extent_.is_count())
    runs_[0].end = static_cast<std::uint64_t>(extent_.number) - index() * lanes_per_repeat_;
  return true;
}

bool Repeats::is_on(std::size_t lane) const {
  return std::any_of(runs_.data(), runs_.data() + run_count_,
                     [&](const Run& run) { return run.begin <= lane && lane < run.end; });
}

std::uint64_t Repeats::offset_in(const Strided& operand, std::uint64_t dense_bytes,
                                 bool is_destination) const {
  notify(core_, event::StridedOperand{operand, is_destination, by_.at});
  // The first repeat does not use the stride, so there one that wraps is harmless.
  if (extent_.form == Extent::Form::count || index_ == 0) return index() * dense_bytes;
  return index() * stride_bytes(operand.repeat_stride, operand.repeat_stride_bits,
                                is_destination ? "dstRepStride" : "a source's RepStride", by_.at);
}

template <class Visit>
void Repeats::for_each_piece(const Strided& operand, bool is_destination,
                             const Visit& visit) const {
  const std::size_t size = size_of(operand.tensor.type);
  const std::uint64_t start = offset_in(operand, lanes_per_repeat_ * size, is_destination);
  const std::uint64_t block_pitch =
      operand.block_stride == 1 || lanes() * size <= data_block_bytes
          ? data_block_bytes
          : stride_bytes(operand.block_stride, operand.block_stride_bits,
                         is_destination ? "dstBlkStride" : "a source's BlkStride", by_.at);
  for (const Run& run : std::span(runs_.data(), run_count_)) {
    for (std::size_t byte = run.begin * size, end = 0; byte < run.end * size; byte = end) {
      end = run.end * size;
      if (operand.block_stride != 1) end = std::min<std::size_t>(end, round_up_to_blocks(byte + 1));
      const std::uint64_t offset =
          start + byte / data_block_bytes * block_pitch + byte % data_block_bytes;
      const std::uint64_t begin = operand.tensor.offset + offset;
      visit(byte, offset,
            RepeatRange{begin, begin + (end - byte), operand.tensor.offset + start,
                        operand.block_stride, size});
    }
  }
}

void Repeats::read(const Strided& src, VectorRegister& into, Access kind) {
  for_each_piece(src, false, [&](std::size_t byte, std::uint64_t offset, const RepeatRange& range) {
    const std::uint64_t count = range.end - range.begin;
    (into.lane(0) + byte).assign(core_.access(src.tensor, offset, count, kind, by_), count);
    ranges_read_.push_back(range);
  });
}

void Repeats::read(const Sources& sources, VectorRegister& first, VectorRegister& second,
                   Access second_kind) {
  read(sources.tensors[0], first);
  if (sources.tensors.size() > 1) read(sources.tensors[1], second, second_kind);
  if (sources.scalar != nullptr && index_ == 0) second.fill(sources.scalar);
}

// What the lanes beyond the last would have written is left out, unless a later repeat writes it.
void Repeats::omit_clipped_lanes(const Strided& dst) {
  const std::uint64_t given = std::min<std::uint64_t>(extent_.mask[0], max_lanes);
  if (extent_.form != Extent::Form::first_lanes || given <= lanes_per_repeat_ ||
      dst.block_stride != 1)
    return;
  const std::uint64_t size = size_of(dst.tensor.type);
  const std::uint64_t dense_bytes = lanes_per_repeat_ * size;
  const auto pitch = static_cast<std::uint64_t>(dst.repeat_stride) * data_block_bytes;
  const std::uint64_t end = index_ + 1 < repeats_ ? std::min(given * size, pitch) : given * size;
  if (end <= dense_bytes) return;
  core_.omit(dst.tensor, offset_in(dst, dense_bytes, true) + dense_bytes, end - dense_bytes,
             {Omission::Kind::clipped_mask, by_.at, extent_.mask[0], lanes_per_repeat_});
}

void Repeats::write(const Strided& dst, VectorRegister& from) {
  for_each_piece(dst, true, [&](std::size_t byte, std::uint64_t offset, const RepeatRange& range) {
    const std::uint64_t count = range.end - range.begin;
    const Bytes to = core_.access(dst.tensor, offset, count, Access::write, by_);
    notify(core_, event::RepeatWrites{range, ranges_read_, by_.at});
    to.assign(from.lane(0) + byte, count);
  });
  omit_clipped_lanes(dst);
}

Bytes Repeats::read_bytes(const Local& src, std::uint64_t offset, std::uint64_t count) {
  notify(core_, event::UbOperand{src, by_.at});
  ranges_read_.push_back({src.offset + offset, src.offset + offset + count, 0, 0, 0});
  return core_.access(src, offset, count, Access::read, by_);
}

Bytes Repeats::write_bytes(const Local& dst, std::uint64_t offset, std::uint64_t count) {
  const std::uint64_t begin = dst.offset + offset;
  notify(core_, event::RepeatWrites{{begin, begin + count, begin, 1, 1}, ranges_read_, by_.at});
  return core_.access(dst, offset, count, Access::write, by_);
}

}  // namespace wavetile::sim
