#include "instructions/repeats.h"

namespace wavetile::sim {
namespace {

constexpr std::int64_t max_repeats = 255;

}  // namespace

void require_type(Type type, Types allowed, const Instruction& at) {
  if (!allowed.has(type))
    Core::current().fault(at, "unsupported type: Atlas A2 has no ", at.name, " for ", type);
}

void require_apart(const Local& destination, std::uint64_t destination_bytes, const Local& source,
                   std::uint64_t source_bytes, const Instruction& at) {
  if (destination.offset < source.offset + source_bytes &&
      source.offset < destination.offset + destination_bytes) {
    Core::current().complain(Check::overlap, at,
                             "forbidden overlap: its tensors must all be apart");
  }
}

void set_mask_mode(bool counts) { Core::current().registers.mask_counts = counts; }

void set_mask(const Extent& mask) {
  Core::Registers& registers = Core::current().registers;
  registers.mask = mask.mask;
  if (registers.mask_counts || mask.form != Extent::Form::first_lanes) return;
  const auto lowest = [](std::uint64_t count) {
    return count >= 64 ? UINT64_MAX : (std::uint64_t{1} << count) - 1;
  };
  registers.mask = {lowest(mask.mask[0]), lowest(std::max<std::uint64_t>(mask.mask[0], 64) - 64)};
}

Extent masked(const Extent& mask, bool sets) {
  if (sets) set_mask(mask);
  const Core::Registers& registers = Core::current().registers;
  if (registers.mask_counts)
    return {Extent::Form::strided_count, static_cast<std::int64_t>(registers.mask[0]), {}};
  return sets ? mask : Extent{Extent::Form::mask_register, mask.number, registers.mask};
}

Extent counted(std::int64_t count, bool sets) {
  Core::Registers& registers = Core::current().registers;
  if (!sets && registers.mask_counts)
    return Extent::of(static_cast<std::int64_t>(registers.mask[0]));
  registers.mask_counts = false;
  registers.mask = {UINT64_MAX, UINT64_MAX};
  return Extent::of(count);
}

Pass::Pass(std::uint64_t bytes, const costs::Vector& cost, const Instruction& at)
    : by_(core.issue(Pipe::vector, at)) {
  const auto repeats =
      static_cast<double>(ceil_div(static_cast<std::int64_t>(bytes), repeat_bytes));
  if (core.recorder) core.recorder->add_cycles(cost.start + cost.per_repeat * repeats);
}

Storage Pass::read(const Local& source, std::uint64_t offset, std::uint64_t count) {
  core.require_unit_alignment(source, by_.at);
  const Bytes bytes = core.access(source, offset, count, Access::accumulate, by_);
  Storage copy(std::max<std::uint64_t>(count, 1));
  copy.at(0).assign(bytes, count);
  return copy;
}

Bytes Pass::write(const Local& destination, std::uint64_t offset, std::uint64_t count) {
  core.require_unit_alignment(destination, by_.at);
  return core.access(destination, offset, count, Access::write, by_);
}

void Register::fill(const void* element) {
  for (std::size_t i = 0; i < repeat_bytes / size_of(type); ++i)
    lane(i).assign(element, size_of(type));
}

Repeats::Repeats(const Extent& extent, std::size_t element_bytes, const costs::Vector& cost,
                 const Instruction& at)
    : core(Core::current()),
      extent_(extent),
      cost_(cost),
      lanes_per_repeat_(repeat_bytes / element_bytes) {
  by_.at = at;
  if (extent.is_count()) {
    if (extent.number < 0) core.fault(at, "out of range: the count is ", extent.number);
    const auto lanes = static_cast<std::int64_t>(lanes_per_repeat_);
    repeats_ = (extent.number + lanes - 1) / lanes;
    runs_[run_count_++] = {0, lanes_per_repeat_};
  } else {
    repeats_ = extent.number;
    if (repeats_ < 0 || repeats_ > max_repeats) {
      core.fault(at, "out of range: repeatTime is ", repeats_, "; it must be at most ",
                 max_repeats);
    }
    find_runs(extent);
    if (run_count_ == 0) repeats_ = 0;
  }
  if (repeats_ == 0) return;
  by_ = core.issue(Pipe::vector, at);
  if (core.recorder) core.recorder->add_cycles(cost.start);
}

void Repeats::find_runs(const Extent& extent) {
  // The device ignores the bits of lanes that the type lacks, and skips an instruction with none
  // on.
  const bool is_exact =
      core.grid.settings.is_pedantic && extent.form != Extent::Form::mask_register;
  const std::size_t reach = is_exact ? SIZE_MAX : lanes_per_repeat_;
  if (extent.form == Extent::Form::first_lanes) {
    if (extent.mask[0] > 0) runs_[run_count_++] = {0, std::min<std::size_t>(extent.mask[0], reach)};
  } else {
    for (std::size_t lane = 0; lane < std::min(max_lanes, reach); ++lane) {
      if ((extent.mask.at(lane / 64) >> lane % 64 & 1U) == 0) continue;
      if (run_count_ == 0 || lanes() != lane) runs_[run_count_++].begin = lane;
      runs_[run_count_ - 1].end = lane + 1;
    }
  }
  if (is_exact && (run_count_ == 0 || lanes() > lanes_per_repeat_)) {
    core.fault(by_.at, "out of range: the mask must choose from 1 to ", lanes_per_repeat_,
               " lanes");
  }
}

int Repeats::bank_cycles() const {
  std::array<std::uint64_t, costs::bank_groups> last_unit{};
  std::array<int, costs::bank_groups> reads{};
  for (const Reading& reading : readings_) {
    if (reading.element_bytes == 0) continue;
    for (std::uint64_t unit = reading.begin / unit_bytes; unit * unit_bytes < reading.end; ++unit) {
      const std::uint64_t group = unit % costs::bank_groups;
      if (reads[group] == 0 || last_unit[group] != unit) ++reads[group];
      last_unit[group] = unit;
    }
  }
  return std::max(1, std::ranges::max(reads));
}

bool Repeats::next() {
  if (core.recorder && index_ >= 0) {
    const double share = cost_.goes_by_lanes
                             ? static_cast<double>(lanes()) / static_cast<double>(lanes_per_repeat_)
                             : 1;
    core.recorder->add_cycles(cost_.per_repeat * share * bank_cycles());
  }
  readings_.clear();
  if (index_ + 1 < repeats_) core.forget_unwritten();
  if (++index_ == repeats_ - 1 && extent_.is_count()) {
    runs_[0].end = static_cast<std::uint64_t>(extent_.number) - index() * lanes_per_repeat_;
  }
  return index_ < repeats_;
}

bool Repeats::is_on(std::size_t lane) const {
  return std::any_of(runs_.data(), runs_.data() + run_count_,
                     [&](const Run& run) { return run.begin <= lane && lane < run.end; });
}

std::uint64_t Repeats::start_of(const Strided& operand, std::uint64_t dense_bytes) const {
  core.require_unit_alignment(operand.tensor, by_.at);
  if (operand.block_stride < 0 || operand.repeat_stride < 0) {
    core.fault(by_.at, "out of range: a stride is negative");
  }
  return index() * (extent_.form == Extent::Form::count
                        ? dense_bytes
                        : static_cast<std::uint64_t>(operand.repeat_stride) * unit_bytes);
}

template <class Visit>
void Repeats::for_each_piece(const Strided& operand, const Visit& visit) const {
  const std::uint64_t start = start_of(operand);
  const std::size_t size = size_of(operand.tensor.type);
  const std::uint64_t block_pitch = static_cast<std::uint64_t>(operand.block_stride) * unit_bytes;
  for (const Run& run : std::span(runs_.data(), run_count_)) {
    for (std::size_t byte = run.begin * size, end = 0; byte < run.end * size; byte = end) {
      end = run.end * size;
      if (operand.block_stride != 1) end = std::min<std::size_t>(end, whole_units(byte + 1));
      visit(byte, start + byte / unit_bytes * block_pitch + byte % unit_bytes, end - byte);
    }
  }
}

void Repeats::read(const Strided& source, Register& into, Access kind) {
  const Local& tensor = source.tensor;
  const std::uint64_t start = tensor.offset + start_of(source);
  for_each_piece(source, [&](std::size_t byte, std::uint64_t offset, std::uint64_t count) {
    (into.lane(0) + byte).assign(core.access(tensor, offset, count, kind, by_), count);
    const std::uint64_t begin = tensor.offset + offset;
    readings_.push_back({begin, begin + count, start, source.block_stride, size_of(tensor.type)});
  });
}

void Repeats::read(const Sources& sources, Register& first, Register& second, Access second_kind) {
  read(sources.tensors[0], first);
  if (sources.tensors.size() > 1) read(sources.tensors[1], second, second_kind);
  if (sources.scalar != nullptr && index_ == 0) second.fill(sources.scalar);
}

void Repeats::write(const Strided& destination, Register& from) {
  if (destination.block_stride == 0) core.fault(by_.at, "out of range: dstBlkStride is 0");
  const Local& tensor = destination.tensor;
  const std::uint64_t start = tensor.offset + start_of(destination);
  for_each_piece(destination, [&](std::size_t byte, std::uint64_t offset, std::uint64_t count) {
    const Bytes to = core.access(tensor, offset, count, Access::write, by_);
    const std::uint64_t begin = tensor.offset + offset;
    require_no_overlap(
        {begin, begin + count, start, destination.block_stride, size_of(tensor.type)});
    to.assign(from.lane(0) + byte, count);
  });
}

Bytes Repeats::read_bytes(const Local& source, std::uint64_t offset, std::uint64_t count) {
  core.require_unit_alignment(source, by_.at);
  readings_.push_back({source.offset + offset, source.offset + offset + count, 0, 0, 0});
  return core.access(source, offset, count, Access::read, by_);
}

Bytes Repeats::write_bytes(const Local& destination, std::uint64_t offset, std::uint64_t count) {
  const std::uint64_t begin = destination.offset + offset;
  require_no_overlap({begin, begin + count, begin, 1, 1});
  return core.access(destination, offset, count, Access::write, by_);
}

void Repeats::require_no_overlap(const Reading& writing) const {
  for (const Reading& reading : readings_) {
    const bool apart = reading.end <= writing.begin || writing.end <= reading.begin;
    const bool alike = reading.start == writing.start &&
                       reading.block_stride == writing.block_stride &&
                       reading.element_bytes >= writing.element_bytes;
    // Widening a source that ends where dst does overwrites only lanes that have been read.
    const bool trails =
        reading.element_bytes > 0 && reading.element_bytes < writing.element_bytes &&
        reading.block_stride == 1 && writing.block_stride == 1 && writing.end <= reading.end;
    if (apart || alike || trails) continue;
    core.complain(Check::overlap, by_.at, "forbidden overlap: dst must be apart from ",
                  reading.element_bytes == 0 ? "this instruction's sources"
                                             : "a source, or start with it and be no wider");
  }
}

}  // namespace wavetile::sim
