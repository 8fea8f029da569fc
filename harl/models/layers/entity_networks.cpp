// Three ways to read a set of entities, none of which depends on their order, on their number, or
// on those that are absent. Each kind has a linear layer of its own, which makes a token of an
// entity's features. All that is no entity's makes one more, the observer's, which comes first.
#include <cmath>
#include <numeric>

#include "harl/core/util/errors.hpp"
#include "harl/core/util/text.hpp"
#include "harl/models/layers/graph_builder.hpp"
#include "harl/models/network_kind.hpp"

namespace harl {
namespace {

OptionGroup options("algo_args.model", Applies::kToEveryTeam);
const Option<std::optional<double>> kRadius(options, "graph_radius", std::nullopt,
                                            "In the network `graph`, only entities within this "
                                            "distance exchange messages. With null, all do.",
                                            at_least(0));

Entities entities_of(const NetworkSetup& setup, std::string_view name) {
  const auto refuse = [&](const std::string& reason) {
    throw ConfigError(text("{} cannot have the network {}: {}", setup.owner, name, reason));
  };
  const Space& seen = setup.input.observation;
  if (!seen.images().empty()) refuse("its input has images");
  if (seen.entities() == nullptr) {
    refuse(
        text("the environment describes no entities in its input, {}; one in Python does so with "
             "observation_entities, and for its state with state_entities",
             seen.describe()));
  }
  if (normalizes_observations(setup.config)) {
    refuse(
        "use_obs_normalization would treat each place in a list of entities differently; set it to "
        "false");
  }
  Entities entities = *seen.entities();
  std::erase_if(entities.kinds, [](const EntityKind& kind) { return kind.count == 0; });
  int count = 0;
  for (const EntityKind& kind : entities.kinds) count += kind.count;
  if (count > kMostEntities)
    refuse(text("its input has {} entities, and the most is {}", count, kMostEntities));
  return entities;
}

class EntityGraph : public GraphBuilder {
 public:
  EntityGraph(const NetworkSetup& setup, std::string_view name)
      : GraphBuilder(setup.config, setup.input.width()),
        entities_(entities_of(setup, name)),
        input_width_(setup.input.width()) {}

  const Entities& entities() const { return entities_; }

  int own_token() {
    std::vector<int> columns = entities_.own_columns(input_width_);
    // Without it, an input of zeros would start as a token of zeros, whose gradient every LayerNorm
    // multiplies by hundreds.
    columns.push_back(constant(1));
    return activated("entities.own", select(1, columns));
  }

  int tokens_of(const EntityKind& kind) {
    std::vector<int> features(kind.width());
    std::iota(features.begin(), features.end(), 0);
    std::vector<int> columns;
    add_columns(kind, features, {}, columns);
    return activated("entities.kinds." + kind.name, select(kind.count, columns));
  }

  /// The observer's token and those of all the entities, normalised.
  int all_tokens() {
    std::vector<int> parts = {own_token()};
    for (const EntityKind& kind : entities_.kinds) parts.push_back(tokens_of(kind));
    return norm("entities.norm", stack(parts));
  }

  /// The mask of some kinds' entities, perhaps after the observer.
  int presence_of(std::span<const EntityKind> kinds, bool with_observer) {
    size_t width = 1;
    for (const EntityKind& kind : kinds) width = std::max(width, kind.present_if.size());
    std::vector<int> columns(with_observer ? width : 0, constant(1));
    for (const EntityKind& kind : kinds) {
      const int filling = constant(kind.present_if.empty() ? 1 : 0);
      add_columns(kind, kind.present_if, std::vector(width - kind.present_if.size(), filling),
                  columns);
    }
    return presence(select(static_cast<int>(columns.size() / width), columns));
  }

  /// Where the observer and the entities are. Without any coordinates, all are near each other.
  int positions() {
    const size_t width = std::max(entities_.dimensions(), 1);
    std::vector<int> columns = entities_.own_position;
    columns.resize(width, constant(entities_.are_relative ? 0 : NAN));
    for (const EntityKind& kind : entities_.kinds) {
      add_columns(kind, kind.position, std::vector(width - kind.position.size(), constant(NAN)),
                  columns);
    }
    return select(static_cast<int>(columns.size() / width), columns);
  }

 private:
  /// For each entity, the columns of these features and then the filling.
  void add_columns(const EntityKind& kind, const std::vector<int>& features,
                   const std::vector<int>& filling, std::vector<int>& columns) {
    const int observed = kind.observed_width();
    for (int entity = 0; entity < kind.count; ++entity) {
      for (const int feature : features) {
        columns.push_back(
            feature < observed
                ? kind.columns[entity * observed + feature]
                : constant(kind.constants[entity * kind.constant_width() + feature - observed]));
      }
      columns.insert(columns.end(), filling.begin(), filling.end());
    }
  }

  Entities entities_;
  int input_width_;
};

/// Zaheer et al. (2017): each entity goes alone through its kind's layers, and each kind is
/// averaged.
BaseLayout deep_sets(const NetworkSetup& setup, const std::vector<OutputBlock>& /*outputs*/) {
  EntityGraph graph(setup, "deep_sets");
  std::vector<int> parts = {graph.own_token()};
  for (const EntityKind& kind : graph.entities().kinds) {
    int x = graph.tokens_of(kind);
    for (int block = 0; block < setup.config[kBlockCount]; ++block) {
      x = graph.activated(text("entities.blocks.{}.{}", block, kind.name), x);
    }
    parts.push_back(graph.average(x, graph.presence_of({&kind, 1}, false)));
  }
  return graph.finish(graph.norm("entities.norm", graph.join(parts)));
}

/// Lee et al. (2019): all tokens attend to each other, and in a last block the observer's to them.
BaseLayout attention(const NetworkSetup& setup, const std::vector<OutputBlock>& /*outputs*/) {
  EntityGraph graph(setup, "attention");
  const GraphBuilder::Sight sight{.mask = graph.presence_of(graph.entities().kinds, true)};
  int x = graph.all_tokens();
  for (int block = 0; block < setup.config[kBlockCount]; ++block) {
    x = graph.block(text("entities.blocks.{}", block), x, x, sight, 1);
  }
  return graph.finish(graph.block("entities.pool", graph.first_token(x), x, sight, 1));
}

void require_use_of_radius(const NetworkSetup& setup, const Entities& entities) {
  const NetworkKind* actors = network_kind(setup.config, NetworkRole::kActor);
  // Then the radius is for the actors, and the critic's entities may all be near each other.
  if (setup.role == NetworkRole::kCritic && actors != nullptr && actors->name == "graph") return;
  if (entities.dimensions() == 0) {
    throw ConfigError(
        text("graph_radius needs positions, and the entities of {} have none", setup.owner));
  }
  if (setup.config[kBlockCount] == 0 && !entities.are_relative && entities.own_position.empty()) {
    throw ConfigError(
        text("with an n_block of 0, graph_radius is measured from the observer, and the entities "
             "of {} have no own_position",
             setup.owner));
  }
}

/// Hamilton et al. (2017): in each round a token learns from itself and from the mean of its
/// neighbourhood. Only the observer's takes the last round.
BaseLayout message_passing(const NetworkSetup& setup, const std::vector<OutputBlock>& /*outputs*/) {
  EntityGraph graph(setup, "graph");
  const std::optional<double> radius = setup.config[kRadius];
  if (radius) require_use_of_radius(setup, graph.entities());
  const int present = graph.presence_of(graph.entities().kinds, true);
  const int links =
      graph.links(graph.positions(), present, static_cast<float>(radius.value_or(INFINITY)));
  const auto round = [&](const std::string& name, int receivers, int senders, int mask) {
    const int heard = graph.linear(name + ".neighbours", graph.average(senders, mask), 1);
    const int own = graph.linear(name + ".own", receivers, 1);
    return graph.norm(name + ".norm", graph.gelu(graph.sum(heard, own)));
  };
  int x = graph.all_tokens();
  for (int block = 0; block < setup.config[kBlockCount]; ++block)
    x = round(text("entities.blocks.{}", block), x, x, links);
  const int own = graph.first_token(x);
  return graph.finish(round("entities.pool", own, x, graph.first_token(links)));
}

const Registration<NetworkKind> of_sets({.name = "deep_sets",
                                         .help = "Averages what it makes of each entity alone.",
                                         .layers = deep_sets});
const Registration<NetworkKind> of_attention({.name = "attention",
                                              .help = "A transformer over the entities.",
                                              .layers = attention});
const Registration<NetworkKind> of_graphs(
    {.name = "graph",
     .help = "Passes messages between entities within graph_radius.",
     .layers = message_passing});

}  // namespace
}  // namespace harl
