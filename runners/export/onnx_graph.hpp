#pragma once

#include <cstdint>
#include <set>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "harl/core/util/archive.hpp"
#include "runners/export/fields.hpp"
#include "runners/storage/protobuf.hpp"

namespace harl {

/// An ONNX model being written. Values are known by their names.
class OnnxGraph {
 public:
  /// The first that has LayerNormalization.
  static constexpr int kOpset = 17;

  using Value = std::string;

  /// An input or an output, whose first dimension is the batch.
  struct Port {
    std::string name;
    RowType row;
  };

  struct Attribute {
    std::string name;
    std::variant<int64_t, float, std::vector<int64_t>> value;
  };

  Value input(const std::string& name, const RowType& row);
  void output(const std::string& name, const RowType& row, const Value& value);
  const std::vector<Port>& inputs() const { return inputs_; }
  const std::vector<Port>& outputs() const { return outputs_; }

  /// A name that is there already keeps its array.
  Value constant(const std::string& name, const StoredArray& array);
  Value scalar(float value);
  Value floats(std::span<const float> values);
  Value integers(const std::vector<int64_t>& values);

  /// An operator with one result.
  Value apply(std::string_view type, const std::vector<Value>& arguments,
              const std::vector<Attribute>& attributes = {});

  /// `type` is as in a StoredArray, or "BOOL".
  Value cast(const Value& value, std::string_view type);
  /// Keeps the batch, and gives each row this shape.
  Value reshape_rows(const Value& value, std::vector<int64_t> shape);
  Value columns(const Value& matrix, int64_t first, int64_t count);
  Value join_columns(const std::vector<Value>& matrices);
  /// A matrix with the vector in each of the batch's rows.
  Value repeat_for_batch(const Value& vector);

  /// The bytes of the file. One too large for the format is a ConfigError.
  std::string model(std::string_view name) const;

 private:
  Value new_name(std::string_view kind);
  template <Storable T>
  Value literal(std::span<const T> values, std::vector<int64_t> shape);
  void add_node(std::string_view type, const std::vector<Value>& arguments,
                const std::vector<Attribute>& attributes, const Value& result);

  ProtoMessage graph_;
  std::vector<Port> inputs_;
  std::vector<Port> outputs_;
  int names_made_ = 0;
  std::set<std::string> constants_;
};

}  // namespace harl
