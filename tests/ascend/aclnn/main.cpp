#include "device.h"
#include "precision.h"

int main(int argc, char** argv) {
  testing::InitGoogleTest(&argc, argv);
  wavetile::test::uses_vendor_precision =
      argc > 1 && std::string_view(argv[1]) == "--vendor-precision";
  const wavetile::test::Device device;
  return RUN_ALL_TESTS();
}
