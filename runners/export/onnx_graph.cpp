#include "runners/export/onnx_graph.hpp"

#include <limits>
#include <map>

#include "harl/core/util/text.hpp"
#include "runners/version.hpp"

namespace harl {
namespace {

/// The version of the file's layout that goes with the opset.
constexpr int kIrVersion = 8;

// The numbers of the fields in onnx.proto, by message.
namespace in_model {
constexpr unsigned kIr = 1, kProducer = 2, kProducerVersion = 3, kGraph = 7, kOpsetImport = 8;
constexpr unsigned kOpsetVersion = 2;
}  // namespace in_model
namespace in_graph {
constexpr unsigned kNode = 1, kName = 2, kInitializer = 5, kInput = 11, kOutput = 12;
}  // namespace in_graph
namespace in_node {
constexpr unsigned kInput = 1, kOutput = 2, kType = 4, kAttribute = 5;
}  // namespace in_node
namespace in_attribute {
constexpr unsigned kName = 1, kFloat = 2, kInteger = 3, kIntegers = 8, kType = 20;
constexpr int kIsFloat = 1, kIsInteger = 2, kIsIntegers = 7;
}  // namespace in_attribute
namespace in_tensor {
constexpr unsigned kExtent = 1, kType = 2, kName = 8, kRawData = 9;
}  // namespace in_tensor
/// ValueInfoProto, and the messages within it down to a dimension.
namespace in_port {
constexpr unsigned kName = 1, kType = 2, kTensorType = 1, kElementType = 1, kShape = 2;
constexpr unsigned kDimension = 1, kExtent = 1, kExtentName = 2;
}  // namespace in_port

int64_t element_type(std::string_view type) {
  static const std::map<std::string_view, int64_t> kTypes = {
      {"F32", 1}, {"U8", 2}, {"I64", 7}, {"BOOL", 9}};
  return kTypes.at(type);
}

ProtoMessage port_message(const std::string& name, const RowType& row) {
  using namespace in_port;
  ProtoMessage shape;
  shape.nested(kDimension, ProtoMessage().string(kExtentName, "batch"));
  for (const int64_t extent : row.shape) {
    shape.nested(kDimension, ProtoMessage().integer(kExtent, extent));
  }
  const ProtoMessage tensor =
      ProtoMessage().integer(kElementType, element_type(row.type)).nested(kShape, shape);
  return ProtoMessage()
      .string(kName, name)
      .nested(kType, ProtoMessage().nested(kTensorType, tensor));
}

ProtoMessage attribute_message(const OnnxGraph::Attribute& attribute) {
  using namespace in_attribute;
  ProtoMessage message;
  message.string(kName, attribute.name);
  if (const auto* number = std::get_if<float>(&attribute.value)) {
    return message.real(kFloat, *number).integer(kType, kIsFloat);
  }
  if (const auto* number = std::get_if<int64_t>(&attribute.value)) {
    return message.integer(kInteger, *number).integer(kType, kIsInteger);
  }
  for (const int64_t number : std::get<std::vector<int64_t>>(attribute.value)) {
    message.integer(kIntegers, number);
  }
  return message.integer(kType, kIsIntegers);
}

}  // namespace

using Value = OnnxGraph::Value;

Value OnnxGraph::new_name(std::string_view kind) { return text("{}_{}", kind, names_made_++); }

Value OnnxGraph::input(const std::string& name, const RowType& row) {
  graph_.nested(in_graph::kInput, port_message(name, row));
  inputs_.push_back({name, row});
  return name;
}

void OnnxGraph::output(const std::string& name, const RowType& row, const Value& value) {
  add_node("Identity", {value}, {}, name);
  graph_.nested(in_graph::kOutput, port_message(name, row));
  outputs_.push_back({name, row});
}

Value OnnxGraph::constant(const std::string& name, const StoredArray& array) {
  if (!constants_.insert(name).second) return name;
  ProtoMessage tensor;
  for (const int64_t extent : array.shape) tensor.integer(in_tensor::kExtent, extent);
  tensor.integer(in_tensor::kType, element_type(array.type))
      .string(in_tensor::kName, name)
      .packed<std::byte>(in_tensor::kRawData, array.bytes);
  graph_.nested(in_graph::kInitializer, tensor);
  return name;
}

template <Storable T>
Value OnnxGraph::literal(std::span<const T> values, std::vector<int64_t> shape) {
  const std::span<const std::byte> bytes = std::as_bytes(values);
  return constant(new_name("constant"),
                  {std::string(stored_type<T>()), std::move(shape), {bytes.begin(), bytes.end()}});
}

Value OnnxGraph::scalar(float value) { return literal<float>({&value, 1}, {}); }

Value OnnxGraph::floats(std::span<const float> values) {
  return literal(values, {std::ssize(values)});
}

Value OnnxGraph::integers(const std::vector<int64_t>& values) {
  return literal<int64_t>(values, {std::ssize(values)});
}

void OnnxGraph::add_node(std::string_view type, const std::vector<Value>& arguments,
                         const std::vector<Attribute>& attributes, const Value& result) {
  ProtoMessage node;
  for (const Value& argument : arguments) node.string(in_node::kInput, argument);
  node.string(in_node::kOutput, result).string(in_node::kType, type);
  for (const Attribute& attribute : attributes) {
    node.nested(in_node::kAttribute, attribute_message(attribute));
  }
  graph_.nested(in_graph::kNode, node);
}

Value OnnxGraph::apply(std::string_view type, const std::vector<Value>& arguments,
                       const std::vector<Attribute>& attributes) {
  Value result = new_name(type);
  add_node(type, arguments, attributes, result);
  return result;
}

Value OnnxGraph::cast(const Value& value, std::string_view type) {
  return apply("Cast", {value}, {{"to", element_type(type)}});
}

Value OnnxGraph::reshape_rows(const Value& value, std::vector<int64_t> shape) {
  shape.insert(shape.begin(), 0);  // 0 copies the extent.
  return apply("Reshape", {value, integers(shape)});
}

Value OnnxGraph::columns(const Value& matrix, int64_t first, int64_t count) {
  return apply("Slice", {matrix, integers({first}), integers({first + count}), integers({1})});
}

Value OnnxGraph::join_columns(const std::vector<Value>& matrices) {
  if (matrices.size() == 1) return matrices[0];
  return apply("Concat", matrices, {{"axis", 1}});
}

Value OnnxGraph::repeat_for_batch(const Value& vector) {
  const Value batch = apply("Shape", {inputs_.at(0).name}, {{"end", 1}});
  return apply("Expand", {vector, apply("Concat", {batch, integers({1})}, {{"axis", 0}})});
}

std::string OnnxGraph::model(std::string_view name) const {
  using namespace in_model;
  ProtoMessage file;
  file.integer(kIr, kIrVersion)
      .string(kProducer, "harl")
      .string(kProducerVersion, harl_version())
      .nested(kGraph, ProtoMessage(graph_).string(in_graph::kName, name))
      .nested(kOpsetImport, ProtoMessage().integer(kOpsetVersion, kOpset));
  if (file.bytes().size() > std::numeric_limits<int32_t>::max()) {
    throw ConfigError(text("{} takes over 2 GB, which is more than an ONNX file holds", name));
  }
  return file.bytes();
}

}  // namespace harl
