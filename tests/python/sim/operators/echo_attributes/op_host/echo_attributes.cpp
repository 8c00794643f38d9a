// Returns its attributes, the tiling key and a field of the simulator's own TCubeTiling, each as a
// 64-bit word. `action` makes its tiling function refuse the call, or exit.
#include <bit>

#include "log/log.h"
#include "register/op_def_registry.h"
#include "tiling/tiling_api.h"

namespace optiling {

constexpr int MOST_WORDS = 32;

BEGIN_TILING_DATA_DEF(EchoTiling)
TILING_DATA_FIELD_DEF_ARR(uint64_t, MOST_WORDS, words)
TILING_DATA_FIELD_DEF_STRUCT(TCubeTiling, cube)
END_TILING_DATA_DEF

REGISTER_TILING_DATA_CLASS(EchoAttributes, EchoTiling)

static ge::graphStatus Tile(gert::TilingContext* context) {
  const gert::RuntimeAttrs& attributes = *context->GetAttrs();
  const std::string text = attributes.GetStr(3);
  const std::string action = attributes.GetStr(7);
  if (action == "exit") std::exit(0);
  OP_CHECK_IF(action == "refuse", OP_LOGE(context, "%s", text.c_str()), return ge::GRAPH_FAILED);

  std::vector<uint64_t> words{static_cast<uint64_t>(*attributes.GetInt(0)),
                              std::bit_cast<uint32_t>(*attributes.GetFloat(1)),
                              *attributes.GetBool(2)};
  for (const unsigned char byte : text) words.push_back(byte);
  const auto* integers = attributes.GetListInt(4);
  words.insert(words.end(), integers->GetData(), integers->GetData() + integers->GetSize());
  const auto* numbers = attributes.GetListFloat(5);
  for (size_t i = 0; i < numbers->GetSize(); ++i)
    words.push_back(std::bit_cast<uint32_t>(numbers->GetData()[i]));
  const auto* flags = attributes.GetAttrPointer<gert::TypedContinuousVector<bool>>(6);
  words.insert(words.end(), flags->GetData(), flags->GetData() + flags->GetSize());
  words.resize(MOST_WORDS);

  auto* tiling = context->GetTilingData<EchoTiling>();
  tiling->set_words(words.data());
  tiling->cube.set_M(77);
  context->SetTilingKey(UINT64_MAX - 1);
  return context->SetBlockDim(1);
}

}  // namespace optiling

namespace ops {

class EchoAttributes : public OpDef {
 public:
  explicit EchoAttributes(const char* name) : OpDef(name) {
    Output("words").DataType({ge::DT_UINT64});
    Attr("integer").AttrType(OPTIONAL).Int(INT64_MIN);
    Attr("number").AttrType(OPTIONAL).Float(-INFINITY);
    Attr("flag").AttrType(OPTIONAL).Bool(true);
    Attr("text").AttrType(OPTIONAL).String("\xff\n");
    Attr("integers").AttrType(OPTIONAL).ListInt({});
    Attr("numbers").AttrType(OPTIONAL).ListFloat({NAN});
    Attr("flags").AttrType(OPTIONAL).ListBool({});
    Attr("action").AttrType(OPTIONAL).String("");
    SetInferShape([](gert::InferShapeContext* context) {
      context->GetOutputShape(0)->AppendDim(2 + optiling::MOST_WORDS);
      return ge::GRAPH_SUCCESS;
    });
    AICore().SetTiling(optiling::Tile).AddConfig("ascend910b");
  }
};

OP_ADD(EchoAttributes);

}  // namespace ops
