#include "device.h"
#include "precision.h"

int main(int argc, char** argv) {
  testing::InitGoogleTest(&argc, argv);
  if (argc > 2 && std::string_view(argv[1]) == "--export-results")
    wavetile::test::exported_results.open(argv[2], std::ios::binary);
  const wavetile::test::Device device;
  return RUN_ALL_TESTS();
}
