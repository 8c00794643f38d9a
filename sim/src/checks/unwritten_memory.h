// "never written": a value that nothing has written reaches a result, the scalar unit or the host.
//
// Kernels may compute on padding, so the machine only passes the shadow bits from sources to
// results. This check objects when such a value is used, and tracks its origin for the message.
#pragma once

#include "checks/findings.h"
#include "machine/events.h"
#include "machine/numbers.h"

namespace wavetile::sim::checks {

class UnwrittenMemory {
 public:
  // Where an unwritten value is used.

  void on(const Core& core, const event::LocalValueUsed& use) const {
    if (!use.is_written) report(core, Check::never_written, use.at, explain(core, use.what));
  }

  static void on(const Core& core, const event::ValueUsed& use) {
    if (!use.is_written) report(core, Check::never_written, use.at, use.what, depends_on_unwritten);
  }

  static void on(const Core& core, const event::GmValueUsed& use) {
    if (use.bytes.all_written(use.count)) return;
    report(core, Check::never_written, use.at, use.what, depends_on_unwritten, ": ",
           describe_gm(use.address + use.bytes.first_unwritten(use.count)));
  }

  void on(const Core& core, const event::CopiedToGm& copy) const {
    if (are_results_written(core, copy.source, copy.address, copy.count)) return;
    const bool is_padding = !core.enforces(Rule::written_padding) && !is_left_out() &&
                            copy.source.lacks_only_padding(copy.count);
    const std::string reason = explain(core, "the result") +
                               (is_left_out() || core.is_cube()
                                    ? ""
                                    : "; if that is only padding, leave it out with DataCopyPad");
    if (!is_padding) return report(core, Check::never_written, copy.at, reason);
    advise(core, name_of(Check::never_written), copy.at, reason);
    find_allocation(copy.address, 1)
        ->note_omission(copy.address + copy.source.first_unwritten(copy.count),
                        copy.address + copy.count, {Omission::Kind::padding, copy.at});
  }

  static void on(const Core& core, const event::AtomicStore& store) {
    if (are_results_written(core, store.existing, store.address, store.count)) return;
    const std::uintptr_t first = store.address + store.existing.first_unwritten(store.count);
    // Padding that an earlier copy has added stays padding.
    const Omission* omission = find_allocation(first, 1)->omission_at(first);
    if (omission != nullptr && omission->kind == Omission::Kind::padding &&
        store.existing.lacks_only_padding(store.count))
      return;
    report(core, Check::never_written, store.at,
           "it is atomic, and meets GM that was never written: ", describe_gm(first));
  }

  /// Says which byte of GM that is, and why it is unwritten if that is known.
  static std::string describe_gm(std::uintptr_t address) {
    return describe_gm(*find_allocation(address, 1), address);
  }
  static std::string describe_gm(const Allocation& allocation, std::uintptr_t address) {
    const Omission* omission = allocation.omission_at(address);
    return text("byte ", address - allocation.begin(), " of ", allocation.description(),
                omission != nullptr ? text(", in ", *omission) : "");
  }

  // Where it came from.

  void on(const Core& /*core*/, const event::InstructionIssued& /*issued*/) { input_.reset(); }
  void on(const Core& /*core*/, const event::NextRepeat& /*repeat*/) { input_.reset(); }

  void on(const Core& /*core*/, const event::LocalDiscarded& discarded) {
    reach(discarded.begin + discarded.count);
    const auto [first, end] = data_blocks_of(discarded.begin, discarded.count);
    std::fill(origins_.data() + first, origins_.data() + end, origin_in(discarded.why));
  }

  void on(const Core& /*core*/, const event::GmAccess& event) {
    const auto& [access, allocation] = event;
    if (input_ || access.by.pipe != Pipe::mte2 || !allocation.has_omissions()) return;
    const std::uintptr_t first =
        access.begin + allocation.at(access.begin).first_unwritten(access.end - access.begin);
    if (const Omission* why = allocation.omission_at(first); why != nullptr && first < access.end)
      input_ = origin_in(*why);
  }

  void on(const Core& core, const event::LocalAccess& access) {
    reach(access.begin() + access.count);
    if (access.kind < Access::write) {
      note_read(core, access);
    } else if (access.by.pipe != Pipe::scalar) {
      note_write(access);
    }
  }

 private:
  /// Why a data block's unwritten bytes, if it has any, are unwritten. 0 means that there is no
  /// such instruction.
  struct Origin {
    std::uint32_t omission = 0;  ///< Counts from 1 in `omissions_`.
    LocalHistory::Entry left_by = 0;
    LocalHistory::Entry first_read_by = 0;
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

  /// A vector core needs only the origins of UB.
  void reach(std::uint64_t end) {
    if (end > origins_.size() * data_block_bytes)
      origins_.resize(local_addresses / data_block_bytes);
  }

  Origin origin_in(const Omission& omission) {
    omissions_.push_back(omission);
    return {.omission = static_cast<std::uint32_t>(omissions_.size())};
  }

  /// Whether the unwritten input is of elements that the kernel asked an instruction to write.
  bool is_left_out() const {
    using enum Omission::Kind;
    return input_ && input_->omission != 0 &&
           is_among(omissions_[input_->omission - 1].kind, {rounded_count, split_element});
  }

  void note_read(const Core& core, const event::LocalAccess& access) {
    const Bytes bytes = core.local_bytes(access.begin());
    if (input_ || bytes.all_written(access.count)) return;
    input_ = origins_[(access.begin() + bytes.first_unwritten(access.count)) / data_block_bytes];
    if (input_->first_read_by == 0 && is_among(access.by.pipe, {Pipe::vector, Pipe::cube}))
      input_->first_read_by = access.entry;
  }

  void note_write(const event::LocalAccess& access) {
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
    std::string source =
        core.is_cube() ? "L1 or L0 that nothing had written" : "UB that nothing had written";
    if (origin.omission != 0) source = text(omissions_[origin.omission - 1]);
    if (origin.left_by != 0)
      source =
          text("bytes that ", core.local_history[origin.left_by].by.at, " left without a value");
    if (origin.first_read_by != 0)
      source += text(", first read by ", core.local_history[origin.first_read_by].by.at);
    return text(what, depends_on_unwritten, ": ", source);
  }

  std::vector<Omission> omissions_;
  std::vector<Origin> origins_ = std::vector<Origin>(whole_unified_buffer_bytes / data_block_bytes);
  /// The origin of the first unwritten byte that the current instruction or repeat has read.
  std::optional<Origin> input_;
};

}  // namespace wavetile::sim::checks
