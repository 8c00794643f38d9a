#include "server/reports.h"

#include <execinfo.h>
#include <fcntl.h>
#include <unistd.h>

#include <csignal>
#include <fstream>
#include <iostream>

#include "checks/findings.h"
#include "machine/text.h"
#include "wavetile/sim/command.h"
#include "wavetile/sim/trace.h"

namespace wavetile::sim {
namespace {

int frames_file = -1;
Trace* trace = nullptr;  // Never freed, since other objects' destructors may still launch.

/// The command finds the author's line from these addresses.
void write_frames() {
  std::array<void*, 64> frames{};
  const int count = backtrace(frames.data(), frames.size());
  [[maybe_unused]] const auto written =
      write(frames_file, frames.data(), static_cast<std::size_t>(count) * sizeof(void*));
}

void report_signal(int number) {
  write_frames();
  std::fflush(nullptr);  // Not safe in a handler, but what was printed is the best clue.
  std::signal(number, SIG_DFL);
  std::raise(number);
}

[[noreturn]] void report_exception() {
  try {
    if (std::current_exception()) throw;
    write_report("fault", "the program called std::terminate");
  } catch (const Fault& fault) {
    write_report("fault", fault.what());
  } catch (const std::exception& error) {
    write_frames();
    write_report("fault", text("an exception was not caught: ", error.what()));
  } catch (...) {
    write_frames();
    write_report("fault", "an exception was not caught");
  }
  std::cout.flush();
  std::fflush(nullptr);
  std::_Exit(EXIT_FAILURE);
}

}  // namespace

std::filesystem::path report_path(std::string_view name) {
  const char* folder = std::getenv("WAVETILE_SIM_REPORTS");
  return std::filesystem::path(folder != nullptr ? folder : ".") / name;
}

std::string read_report(std::string_view name) {
  return text(std::ifstream(report_path(name), std::ios::binary).rdbuf());
}

void write_report(std::string_view name, std::string_view contents) {
  std::ofstream file(report_path(name), std::ios::binary);
  if (!(file << contents << std::flush))
    std::cerr << "wavetile: cannot write " << report_path(name) << '\n';
}

void start_reporting() {
  frames_file = creat(report_path("frames").c_str(), S_IRUSR | S_IWUSR);
  std::set_terminate(report_exception);
  for (const int number : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT})
    std::signal(number, report_signal);
  trace = new Trace;
  std::atexit([] { write_report("launches", trace->record()); });
}

aclError checked(aclError status, const Instruction& at) {
  if (status == ACL_SUCCESS) return status;
  std::string_view reason = aclGetRecentErrMsg();
  if (reason.starts_with(text(at.name, ": "))) reason.remove_prefix(std::strlen(at.name) + 2);
  report(settings(), Check::refused_call, at.site, text(at, ": refused call: ", reason));
  return status;
}

}  // namespace wavetile::sim
