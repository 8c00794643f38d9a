#include "timing/memory_system.h"

#include "timing/costs.h"

namespace wavetile::sim {
namespace {

enum SectorState : std::uint8_t { absent = 0, present = 1, dirty = 2, used_again = 4 };

/// Returns how many aligned blocks of `block` bytes the range touches.
std::uint64_t blocks_spanned(std::uint64_t begin, std::uint64_t bytes, std::uint64_t block) {
  return (begin + bytes - 1) / block - begin / block + 1;
}

}  // namespace

double MemorySystem::Channel::serve(double now, double bytes) {
  if (bytes == 0) return now;
  busy += bytes / bytes_per_cycle;
  return free_at = std::max(free_at, now) + bytes / bytes_per_cycle;
}

MemorySystem::MemorySystem(const Soc& soc)
    : hbm{costs::hbm_bytes_per_microsecond / soc.megahertz},
      l2{costs::l2_bytes_per_microsecond / soc.megahertz},
      capacity_(soc.l2_bytes() / costs::sector_bytes) {}

std::uint8_t* MemorySystem::sectors_of(const Allocation& allocation) {
  const std::uint64_t count = (allocation.end() - allocation.begin()) / costs::sector_bytes + 1;
  return sectors_.try_emplace(allocation.serial(), count).first->second.data();
}

// The vendor does not publish L2's policy. This is write-back, and evicts by the clock algorithm.
bool MemorySystem::insert(std::uint8_t& sector) {
  sector = present;
  if (resident_.size() < capacity_) {
    resident_.push_back(&sector);
    return false;
  }
  while (true) {
    std::uint8_t*& candidate = resident_[clock_hand_];
    if (++clock_hand_ == capacity_) clock_hand_ = 0;
    const std::uint8_t state = *candidate;
    *candidate = state & (present | dirty);
    if ((state & used_again) != 0) continue;
    *candidate = absent;
    candidate = &sector;
    return (state & dirty) != 0;
  }
}

MemorySystem::Misses MemorySystem::touch(std::span<std::uint8_t> row, Transfer::Kind kind) {
  Misses misses;
  for (std::uint8_t& sector : row) {
    if (sector != absent) {
      sector |= used_again;
    } else {
      if (kind != Transfer::Kind::write) ++misses.fetched;
      if (kind != Transfer::Kind::read_past_l2 && insert(sector)) ++misses.written_back;
    }
    if (kind == Transfer::Kind::write) sector |= dirty;
  }
  return misses;
}

MemorySystem::Times MemorySystem::move(const Transfer& transfer, double now) {
  const std::uint64_t bytes = transfer.row_bytes;
  const auto aligned_requests = static_cast<double>(blocks_spanned(0, bytes, costs::request_bytes));
  double requests = 0;
  double fetched = 0;
  double hbm_sectors = 0;
  double sectors = 0;
  for (std::uint64_t row = 0; row < transfer.rows; ++row) {
    const std::uint64_t begin = transfer.offset + row * transfer.pitch;
    const std::uint64_t count = blocks_spanned(begin, bytes, costs::sector_bytes);
    const Misses misses =
        touch({transfer.sectors + begin / costs::sector_bytes, count}, transfer.kind);
    const auto row_requests =
        static_cast<double>(blocks_spanned(begin, bytes, costs::request_bytes));
    requests += row_requests;
    sectors += static_cast<double>(count);
    fetched += misses.fetched;
    // Fitted to DataCopy with 12287 columns: HBM's time goes by requests, of which a row that is
    // not aligned has one more.
    hbm_sectors += misses.fetched * row_requests / aligned_requests +
                   misses.written_back * costs::write_back_weight;
  }
  const double port = requests * costs::per_request +
                      static_cast<double>(transfer.rows * bytes) / costs::port_bytes_per_cycle;
  const double pipe_free = std::max({now + std::max(port, costs::shortest_copy),
                                     hbm.serve(now, hbm_sectors * costs::sector_bytes),
                                     l2.serve(now, (sectors - fetched) * costs::sector_bytes)});
  return {pipe_free, pipe_free + (fetched > 0 ? costs::hbm_latency : costs::l2_latency)};
}

}  // namespace wavetile::sim
