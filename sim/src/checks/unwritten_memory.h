// "never written": a value that nothing has written reaches a result, the scalar unit or the host.
//
// Kernels may compute on padding, so the machine only passes the shadow bits from sources to
// results. This check objects when such a value is used, and tracks its origin for the message.
#pragma once

#include "checks/findings.h"
#include "machine/events.h"

namespace wavetile::sim::checks {

class UnwrittenMemory {
 public:
  // Where an unwritten value is used.

  void on(const Core& core, const event::UbValueUsed& use) const {
    if (!use.is_written) report(core, Check::never_written, use.at, explain(core, use.what));
  }

  static void on(const Core& core, const event::ValueUsed& use) {
    if (!use.is_written) report(core, Check::never_written, use.at, use.what, depends_on_unwritten);
  }

  void on(const Core& core, const event::CopiedToGm& copy) const {
    if (are_results_written(core, copy.source, copy.address, copy.count)) return;
    report_unless_padding(
        core.grid.settings, copy.source, copy.count,
        finding_at(name_of(Check::never_written), core, copy.at, explain(core, "the result"),
                   "; if that is only padding, leave it out with DataCopyPad"));
  }

  static void on(const Core& core, const event::AtomicStore& store) {
    if (!are_results_written(core, store.existing, store.address, store.count)) {
      report(core, Check::never_written, store.at,
             "it is atomic, and meets GM that was never written");
    }
  }

  static void on(const Core& core, const event::MatmulInput& input) {
    if (!input.bytes.all_written(input.count))
      fault(core, input.at, "the product", depends_on_unwritten);
  }

  /// The host has no core, so aclrtMemcpy calls this itself.
  static void on_copy_to_host(const Bytes& source, std::uint64_t count) {
    if (source.all_written(count) || settings().allows_unwritten) return;
    report_unless_padding(
        settings(), source, count,
        finding_at(name_of(Check::never_written), Site("", 0),
                   text("aclrtMemcpy: the source includes device memory that was never "
                        "written, from its byte ",
                        source.first_unwritten(count))));
  }

  // Where it came from.

  void on(const Core& /*core*/, const event::InstructionIssued& /*issued*/) { input_.reset(); }
  void on(const Core& /*core*/, const event::NextRepeat& /*repeat*/) { input_.reset(); }

  void on(const Core& /*core*/, const event::UbDiscarded& discarded) {
    buffer_sources_.push_back(discarded.at);
    const auto [first, end] = data_blocks_of(discarded.begin, discarded.count);
    std::fill(origins_.data() + first, origins_.data() + end,
              Origin{.buffer_source = static_cast<std::uint32_t>(buffer_sources_.size())});
  }

  void on(const Core& core, const event::UbAccess& access) {
    if (access.kind != Access::write) {
      note_read(core, access);
    } else if (access.by.pipe != Pipe::scalar) {
      note_write(access);
    }
  }

 private:
  /// Why a data block's unwritten bytes, if it has any, are unwritten. 0 means that there is no
  /// such instruction.
  struct Origin {
    std::uint32_t buffer_source = 0;  ///< Counts from 1 in `buffer_sources_`.
    UbHistory::Entry left_by = 0;
    UbHistory::Entry first_read_by = 0;
  };

  static constexpr const char* depends_on_unwritten = " depends on memory that was never written";

  /// Whether the bytes that go to `address` are written, as far as they could be taken for
  /// results. A workspace holds no results, and nor does the padding of an allocation.
  static bool are_results_written(const Core& core, const Bytes& bytes, std::uintptr_t address,
                                  std::uint64_t count) {
    if (bytes.all_written(count)) return true;
    if (core.grid.in_workspace(address) || core.grid.settings.allows_unwritten) return true;
    const std::shared_ptr<Allocation> allocation = find_allocation(address, 1);
    const std::uintptr_t end = allocation->begin() + allocation->requested_bytes();
    return address >= end || bytes.all_written(std::min(count, end - address));
  }

  static void report_unless_padding(const Settings& settings, const Bytes& bytes,
                                    std::uint64_t count, const Finding& finding) {
    if (!enforces(settings, Rule::written_padding) && bytes.lacks_only_padding(count))
      return warn(finding);
    report(settings, finding);
  }

  void note_read(const Core& core, const event::UbAccess& access) {
    const Bytes bytes = core.unified_buffer.at(access.begin());
    if (input_ || bytes.all_written(access.count)) return;
    input_ = origins_[(access.begin() + bytes.first_unwritten(access.count)) / data_block_bytes];
    if (input_->first_read_by == 0 && access.by.pipe == Pipe::vector)
      input_->first_read_by = access.entry;
  }

  void note_write(const event::UbAccess& access) {
    const std::uint64_t begin = access.begin();
    auto [first, end] = data_blocks_of(begin, access.count);
    if (!input_) {
      // A data block that is written only in part keeps the origin of its other bytes.
      first = round_up_to_blocks(begin) / data_block_bytes;
      end = std::max(first, (begin + access.count) / data_block_bytes);
    }
    std::fill(origins_.data() + first, origins_.data() + end,
              input_.value_or(Origin{.left_by = access.entry}));
  }

  std::string explain(const Core& core, const char* what) const {
    const Origin origin = input_.value_or(Origin{});
    std::string source = "UB that nothing had written";
    if (origin.buffer_source != 0)
      source = text("the buffer from ", buffer_sources_[origin.buffer_source - 1]);
    if (origin.left_by != 0)
      source = text("bytes that ", core.ub_history[origin.left_by].by.at, " left without a value");
    if (origin.first_read_by != 0)
      source += text(", first read by ", core.ub_history[origin.first_read_by].by.at);
    return text(what, depends_on_unwritten, ": ", source);
  }

  /// Each InitBuffer or AllocTensor that has given out unwritten bytes.
  std::vector<Instruction> buffer_sources_;
  std::vector<Origin> origins_ = std::vector<Origin>(whole_unified_buffer_bytes / data_block_bytes);
  /// The origin of the first unwritten byte that the current instruction or repeat has read.
  std::optional<Origin> input_;
};

}  // namespace wavetile::sim::checks
