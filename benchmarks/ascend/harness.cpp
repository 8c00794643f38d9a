#include "harness.h"

#include <iomanip>
#include <iostream>
#include <sstream>

#include "wavetile/sim/requests.h"

namespace wavetile::bench {

Memory::Memory(std::int64_t bytes) : Memory(std::vector<char>(bytes).data(), bytes) {}

Memory::Memory(const void* contents, std::size_t bytes) : memory_(nullptr, aclrtFree) {
  void* address = nullptr;
  const aclError status =
      aclrtMalloc(&address, std::max<std::size_t>(bytes, 1), ACL_MEM_MALLOC_HUGE_FIRST);
  memory_.reset(address);
  if (status != ACL_SUCCESS ||
      aclrtMemcpy(address, bytes, contents, bytes, ACL_MEMCPY_HOST_TO_DEVICE) != ACL_SUCCESS)
    throw std::runtime_error(aclGetRecentErrMsg());
}

void launch(uint32_t blocks, const std::function<void()>& kernel, std::span<uint8_t> workspace) {
  const auto as_built = [&] {
    sim::switch_off_auto_sync();
    kernel();
  };
  sim::launch(blocks, as_built, workspace);
}

void launch(const gert::TilingContext& tiling,
            const std::function<void(uint8_t*, uint8_t*)>& kernel) {
  const Memory data(tiling.raw_tiling_data.bytes.data(), tiling.raw_tiling_data.size);
  const Memory workspace(static_cast<std::int64_t>(tiling.workspace_bytes));
  uint8_t* const start = workspace;
  uint8_t* const user = tiling.workspace_bytes > 0 ? start + sim::system_workspace_bytes : nullptr;
  launch(tiling.blocks, [&] { kernel(user, data); }, {start, tiling.workspace_bytes});
}

double modelled(const std::function<void()>& launches, const sim::Soc& chip) {
  const sim::Trace trace(chip);
  launches();
  return trace.microseconds();
}

sim::Soc chip_with(uint32_t cores) {
  sim::Soc chip = sim::find_soc("Ascend910B1");
  chip.vector_cores = cores;
  chip.cube_cores = cores / 2;
  return chip;
}

void print_heading(const char* title, std::initializer_list<std::string> columns) {
  std::cout << '\n' << title << "\n\n";
  print_row(columns);
  for (std::size_t i = 0; i < columns.size(); ++i) std::cout << "|---";
  std::cout << "|\n";
}

void print_row(std::initializer_list<std::string> cells) {
  for (const std::string& cell : cells) std::cout << "| " << cell << ' ';
  std::cout << '|' << std::endl;
}

std::string number(double value, int decimals) {
  std::ostringstream digits;
  digits << std::fixed << std::setprecision(decimals) << value;
  return digits.str();
}

std::string change(double ratio, int decimals) {
  return std::string(ratio < 1 ? "" : "+").append(number(100 * (ratio - 1), decimals)) + '%';
}

}  // namespace wavetile::bench
