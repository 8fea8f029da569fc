// Reads the structure of a Python pickle, and runs none of it: where the pickle says to call
// something, the result is a node that records the call.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace harl {

struct PickleNode {
  enum class Kind {
    /// None, a float or anything else that a state dictionary has no use for.
    kOther,
    kInteger,
    kText,
    /// `text` is "module.name".
    kGlobal,
    /// A tuple, list or dict. A dict's `items` alternate keys and values.
    kCollection,
    /// `text` names what is called, `arguments` is a collection, and `items` are set on the result.
    kCall,
    /// `arguments` is the collection that identifies an object outside the pickle.
    kPersistent,
  };

  Kind kind = Kind::kOther;
  int64_t integer = 0;
  std::string text;
  size_t arguments = 0;
  std::vector<size_t> items;
};

/// Nodes refer to each other by position, so a cycle or a deep nest costs nothing.
struct Pickle {
  std::vector<PickleNode> nodes;
  size_t root = 0;
};

/// A ConfigError says what is wrong with the bytes, in words that follow the file's name.
Pickle read_pickle(std::string_view bytes);

}  // namespace harl
