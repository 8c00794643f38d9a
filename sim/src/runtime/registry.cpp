// The host side's tables: operators, element sizes and tiling keys.
#include <algorithm>
#include <map>

#include "ascendc/host_api/tiling/template_argument.h"
#include "machine/text.h"
#include "register/op_def_registry.h"
#include "register/tilingdata_base.h"

namespace {

struct TypeFacts {
  const char* name;
  ge::DataType type;
  int bytes;
};

const TypeFacts& facts_of(ge::DataType type) {
#define WAVETILE_SIM_FACTS(name, code, bytes) {"DT_" #name, ge::DT_##name, bytes},
  static constexpr TypeFacts all[] = {WAVETILE_SIM_DATA_TYPES(WAVETILE_SIM_FACTS)};
  const TypeFacts* found = std::ranges::find(all, type, &TypeFacts::type);
  return found != std::end(all) ? *found : facts_of(ge::DT_UNDEFINED);
}

}  // namespace

int ge::simulated::GetSizeByDataType(DataType type) { return facts_of(type).bytes; }
std::string ge::TypeUtils::DataTypeToSerialString(DataType type) { return facts_of(type).name; }

std::string ge::TypeUtils::FormatToSerialString(Format format) { return GetFormatName(format); }

const char* ge::simulated::GetFormatName(Format format) {
#define WAVETILE_SIM_PAIR(name, code) {FORMAT_##name, #name},
  static const std::map<Format, const char*> names{WAVETILE_SIM_FORMATS(WAVETILE_SIM_PAIR)};
  return names.at(names.contains(format) ? format : FORMAT_RESERVED);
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

const std::map<std::string, ops::OpDef>& all_operators() { return operators(); }

const char* family_of(const Soc& soc) {
  return soc.name.starts_with("Ascend910B") ? "ascend910b" : "ascend910_93";
}

HostFunctions& host_functions(const std::string& name) {
  static std::map<std::string, HostFunctions> by_name;
  return by_name[name];
}

std::vector<TilingField>& tiling_fields() {
  static std::vector<TilingField> all;
  return all;
}

std::map<std::string, std::string>& tiling_classes() {
  static std::map<std::string, std::string> by_operator;
  return by_operator;
}

std::uint64_t pack_tiling_key(std::span<const KeyField> fields,
                              std::initializer_list<std::uint64_t> arguments) {
  if (arguments.size() != fields.size()) {
    throw Fault(
        text("a tiling key has ", arguments.size(), " arguments for ", fields.size(), " fields"));
  }
  std::uint64_t key = 0;
  unsigned shift = 0;
  const std::uint64_t* argument = arguments.begin();
  for (const KeyField& field : fields) {
    std::uint64_t place = 0;
    while (field.argument_at(place) != *argument && field.argument_at(place) != UINT64_MAX &&
           place >> field.bits == 0)
      ++place;
    if (field.argument_at(place) != *argument || place >> field.bits != 0) {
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
