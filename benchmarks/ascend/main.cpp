// Prints the tables of docs/timeline.md and docs/ascend-speed.md, or the one that is named.
#include <iostream>

#include "harness.h"

int main(int argc, char** argv) try {
  using namespace wavetile::bench;
  const std::pair<std::string_view, void (*)()> tables[] = {
      {"published", compare_with_published},
      {"built-in-add", compare_with_built_in_add},
      {"built-in-matmul", compare_with_built_in_matmul},
      {"elementwise", time_elementwise},
      {"small", time_small_inputs},
      {"matmul", time_matmul},
      {"transducer", time_transducer}};
  wavetile::sim::settings().skips_products = true;
  bool is_known = false;
  for (const auto& [name, print] : tables) {
    if (argc > 1 && name != argv[1]) continue;
    is_known = true;
    print();
  }
  if (is_known) return 0;
  std::cerr << "the table must be one of";
  for (const auto& table : tables) std::cerr << ' ' << table.first;
  std::cerr << '\n';
  return 2;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
