// The files through which a program that `wavetile sim` has built answers it.
#pragma once

#include <filesystem>
#include <istream>
#include <string>
#include <string_view>

namespace wavetile::sim {

std::filesystem::path report_path(std::string_view name);
std::string read_report(std::string_view name);
void write_report(std::string_view name, std::string_view contents);

/// A request is words, and a string is its length, a space and its bytes.
template <class T>
T take(std::istream& request) {
  T value{};
  if constexpr (std::is_same_v<T, std::string>) {
    value.resize(take<std::size_t>(request));
    request.ignore().read(value.data(), std::ssize(value));
  } else {
    request >> value;
  }
  return value;
}

}  // namespace wavetile::sim
