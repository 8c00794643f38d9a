// The host side's tables: operators, element sizes and tiling keys.
#include <algorithm>
#include <map>

#include "ascendc/host_api/tiling/template_argument.h"
#include "register/op_def_registry.h"
#include "text.h"

int ge::simulated::GetSizeByDataType(DataType type) {
  switch (type) {
    case DT_INT8:
    case DT_UINT8: return 1;
    case DT_FLOAT16:
    case DT_BF16:
    case DT_INT16: return 2;
    case DT_FLOAT:
    case DT_INT32: return 4;
    case DT_INT64: return 8;
    default: return -1;
  }
}

namespace wavetile::sim {
namespace {

std::map<std::string, ops::OpDef>& operators() {
  static std::map<std::string, ops::OpDef> by_name;
  return by_name;
}

}  // namespace

bool add_operator(const ops::OpDef& definition) {
  return operators().emplace(definition.type_name, definition).second;
}

const ops::OpDef& find_operator(std::string_view name) { return operators().at(std::string(name)); }

std::uint64_t pack_tiling_key(const std::vector<KeyField>& fields,
                              std::initializer_list<std::uint64_t> arguments) {
  if (arguments.size() != fields.size()) {
    throw Fault(
        text("a tiling key has ", arguments.size(), " arguments for ", fields.size(), " fields"));
  }
  std::uint64_t key = 0;
  unsigned shift = 0;
  const std::uint64_t* argument = arguments.begin();
  for (const KeyField& field : fields) {
    const auto place = static_cast<std::uint64_t>(std::ranges::find(field.values, *argument) -
                                                  field.values.begin());
    if (place == field.values.size() || place >> field.bits != 0) {
      throw Fault(text("the tiling key argument ", *argument,
                       " is not declared, or its field is too narrow"));
    }
    key |= place << shift;
    shift += field.bits;
    ++argument;
  }
  return key;
}

}  // namespace wavetile::sim
