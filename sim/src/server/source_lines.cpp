// One addr2line, which every compiler comes with, is started at the first question and then kept.
#include "server/source_lines.h"

#include <execinfo.h>
#include <spawn.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <mutex>
#include <set>
#include <unordered_map>

#include "machine/text.h"

namespace wavetile::sim {
namespace {

/// Returns a socket that is its standard input and output. It ends when that is closed.
int start_addr2line() {
  std::array<int, 2> ends{-1, -1};
  socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data());
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO})
    posix_spawn_file_actions_adddup2(&actions, ends[1], stream);
  std::string name = "addr2line";
  std::string program = text("--exe=/proc/", getpid(), "/exe");
  const std::array<char*, 3> words{name.data(), program.data(), nullptr};
  posix_spawnp(nullptr, words[0], &actions, nullptr, words.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  close(ends[1]);
  return ends[0];
}

/// Returns "file:line", perhaps with more words after it, or nothing.
std::string ask(const void* address) {
  static const int socket = start_addr2line();
  const std::string question = text(address, '\n');
  send(socket, question.data(), question.size(), MSG_NOSIGNAL);
  std::string answer;
  for (char letter = 0; read(socket, &letter, 1) == 1 && letter != '\n';) answer += letter;
  return answer;
}

bool is_in_a_library(const Site& site) {
  const std::string_view file = site.file;
  return file.find("/simulator/include/") != std::string_view::npos ||
         file.find("/include/c++/") != std::string_view::npos;
}

Site source_line_of(const void* return_address) {
  struct Known {
    std::recursive_mutex mutex;
    std::unordered_map<const void*, Site> sites;
    std::set<std::string> files;
  };
  static auto* const known = new Known;  // Never freed, since the timeline keeps the files' names.
  const std::lock_guard lock(known->mutex);
  if (const auto found = known->sites.find(return_address); found != known->sites.end())
    return found->second;
  // The byte before a return address is still on the line of the call.
  std::string answer = ask(static_cast<const char*>(return_address) - 1);
  if (answer.starts_with("./")) answer.erase(0, 2);  // The compiler's working directory.
  const std::size_t colon = answer.rfind(':');
  const int line = colon == std::string::npos ? 0 : std::atoi(answer.c_str() + colon + 1);
  const char* file = known->files.insert(line != 0 ? answer.substr(0, colon) : "").first->c_str();
  return known->sites.emplace(return_address, Site(file, line)).first->second;
}

}  // namespace

Site authors_line_from(const void* return_address) {
  const Site innermost = source_line_of(return_address);
  if (!is_in_a_library(innermost)) return innermost;
  std::array<void*, 32> frames{};
  void** const end = frames.data() + backtrace(frames.data(), frames.size());
  for (void** frame = std::find(frames.data(), end, return_address); frame != end; ++frame) {
    if (const Site site = source_line_of(*frame); !is_in_a_library(site)) return site;
  }
  return innermost;
}

}  // namespace wavetile::sim
