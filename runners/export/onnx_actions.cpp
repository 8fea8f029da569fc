#include "runners/export/onnx_actions.hpp"

#include <numeric>

#include <nlohmann/json.hpp>

#include "harl/models/heads/box_heads.hpp"

namespace harl {

using Value = OnnxGraph::Value;

Value as_vector(OnnxGraph& model, const Value& element, const Space& space) {
  if (space.kind() == Space::Kind::kBox) return element;
  if (space.counts().empty()) return model.cast(element, "F32");
  const Value indices = model.reshape_rows(element, {space.action_width()});
  std::vector<Value> parts;
  for (const int count : space.counts()) {
    std::vector<int64_t> choices(count);
    std::iota(choices.begin(), choices.end(), 0);
    const Value index = model.columns(indices, std::ssize(parts), 1);
    parts.push_back(model.cast(model.apply("Equal", {index, model.integers(choices)}), "F32"));
  }
  return model.join_columns(parts);
}

Value OnnxActions::previous_action() {
  std::vector<Value> parts;
  for (const auto& [name, space] : fields_of(actor_.agent->action, prefix_ + "previous_action")) {
    Value element = model_.input(name, row_type(space));
    if (space.kind() == Space::Kind::kBox) {
      element = with_scales(space, "Sub", clip_to(space, element), &ActionScale::centre);
      element = with_scales(space, "Div", element, &ActionScale::unit);
    }
    parts.push_back(as_vector(model_, element, space));
  }
  return model_.join_columns(parts);
}

Value OnnxActions::choose(const Value& outputs) {
  const Space& action = actor_.agent->action;
  outputs_ = outputs;
  if (actor_.agent->has_action_mask) {
    mask_ = model_.cast(model_.input(prefix_ + "available_actions", {"U8", {action.mask_width()}}),
                        "BOOL");
  }
  std::vector<Value> parts;
  for (const auto& [name, space] : fields_of(action, "")) {
    suffix_ = name;
    if (space.kind() != Space::Kind::kBox) {
      parts.push_back(
          as_vector(model_, space.counts().empty() ? bernoulli(space) : categorical(space), space));
    } else {
      parts.push_back(box_distribution(actor_.config) == BoxDistribution::kBeta ? beta(space)
                                                                                : gaussian(space));
    }
  }
  return model_.join_columns(parts);
}

Value OnnxActions::take(int count) {
  return model_.columns(outputs_, std::exchange(outputs_taken_, outputs_taken_ + count), count);
}

Value OnnxActions::masked(const Value& logits, int width) {
  if (mask_.empty()) return logits;
  const Value own =
      model_.columns(mask_, std::exchange(entries_taken_, entries_taken_ + width), width);
  return model_.apply("Where", {own, logits, model_.scalar(Categoricals::kExcluded)});
}

Value OnnxActions::clip_to(const Space& box, const Value& x) {
  return model_.apply(
      "Min", {model_.apply("Max", {x, model_.floats(box.low())}), model_.floats(box.high())});
}

Value OnnxActions::with_scales(const Space& box, std::string_view type, const Value& x,
                               float ActionScale::* part) {
  std::vector<float> numbers;
  for (const ActionScale& scale : action_scales(box, actor_.config)) numbers.push_back(scale.*part);
  return numbers.empty() ? x : model_.apply(type, {x, model_.floats(numbers)});
}

Value OnnxActions::in_units_of(const Space& box, const Value& x) {
  return with_scales(box, "Add", with_scales(box, "Mul", x, &ActionScale::unit),
                     &ActionScale::centre);
}

Value OnnxActions::categorical(const Space& space) {
  std::vector<Value> best;
  std::vector<Value> probabilities;
  for (const int count : space.counts()) {
    const Value part = masked(take(count), count);
    best.push_back(model_.apply("ArgMax", {part}, {{"axis", 1}}));
    probabilities.push_back(model_.apply("Softmax", {part}));
  }
  Value action = model_.reshape_rows(model_.join_columns(best), row_type(space).shape);
  model_.output(port("action"), row_type(space), action);
  model_.output(port("probabilities"), {"F32", {space.mask_width()}},
                model_.join_columns(probabilities));
  return action;
}

Value OnnxActions::bernoulli(const Space& space) {
  const Value logits = masked(take(space.mask_width()), space.mask_width());
  Value action = model_.cast(model_.apply("Greater", {logits, model_.scalar(0)}), "I64");
  model_.output(port("action"), row_type(space), action);
  model_.output(port("probabilities"), {"F32", {space.mask_width()}},
                model_.apply("Sigmoid", {logits}));
  return action;
}

Value OnnxActions::gaussian(const Space& box) {
  const Json options = actor_.config.to_json().at("algo_args").at("model");
  const auto coefficient = [&](const char* name) {
    return model_.scalar(options.at(name).get<float>());
  };
  Value mean = take(box.value_count());
  Value deviation = take(box.value_count());
  if (options.at("use_sde").get<bool>()) {
    deviation = model_.apply("Exp", {deviation});
  } else {
    deviation =
        model_.apply("Sigmoid", {model_.apply("Div", {deviation, coefficient("std_x_coef")})});
    deviation = model_.apply("Mul", {deviation, coefficient("std_y_coef")});
  }
  const bool is_squashed = box_distribution(actor_.config) == BoxDistribution::kSquashed;
  Value own = is_squashed ? model_.apply("Tanh", {mean}) : mean;
  const RowType row = row_type(box);
  const Value action = in_units_of(box, own);
  model_.output(port("action"), row, clip_to(box, action));
  model_.output(port("mean"), row, is_squashed ? mean : action);
  model_.output(port("std"), row,
                is_squashed ? deviation : with_scales(box, "Mul", deviation, &ActionScale::unit));
  return own;
}

Value OnnxActions::beta(const Space& box) {
  const Value high = model_.apply("Softplus", {take(box.value_count())});
  const Value low = model_.apply("Softplus", {take(box.value_count())});
  const Value both =
      model_.apply("Add", {model_.apply("Add", {high, low}), model_.scalar(kBetaModeFloor)});
  Value own = model_.apply("Div", {model_.apply("Sub", {high, low}), both});
  const RowType row = row_type(box);
  model_.output(port("action"), row, clip_to(box, in_units_of(box, own)));
  model_.output(port("alpha"), row, model_.apply("Add", {high, model_.scalar(1)}));
  model_.output(port("beta"), row, model_.apply("Add", {low, model_.scalar(1)}));
  return own;
}

}  // namespace harl
