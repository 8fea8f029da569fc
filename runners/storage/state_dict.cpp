#include "runners/storage/state_dict.hpp"

#include <algorithm>

#include "harl/core/util/errors.hpp"
#include "harl/core/util/text.hpp"
#include "runners/storage/pickle.hpp"
#include "runners/storage/stored_zip.hpp"

namespace harl {
namespace {

using Kind = PickleNode::Kind;
using Members = std::map<std::string, std::string_view>;

class StateDictReader {
 public:
  StateDictReader(Members members, std::string folder, size_t file_size)
      : members_(std::move(members)),
        folder_(std::move(folder)),
        pickle_(read_pickle(member("data.pkl"))),
        // Tied weights repeat a storage a few times; a crafted file could do so without end.
        bytes_left_(16 * file_size) {}

  StoredArrays read() {
    for (const PickleNode& node : pickle_.nodes) refuse_code(node);
    const auto order = members_.find(folder_ + "byteorder");
    if (order != members_.end() && order->second != "little") throw ConfigError("it is big-endian");

    const PickleNode& root = pickle_.nodes[pickle_.root];
    require(root.kind == Kind::kCollection || root.text == "collections.OrderedDict");
    require(root.items.size() % 2 == 0);
    StoredArrays arrays;
    for (size_t at = 0; at < root.items.size(); at += 2) {
      const std::string& name = item(root, at, Kind::kText).text;
      arrays[name] = tensor(name, item(root, at + 1, Kind::kCall));
    }
    return arrays;
  }

 private:
  static void require(bool holds) {
    if (!holds) throw ConfigError("it is not a state dictionary of tensors");
  }

  static void refuse_code(const PickleNode& node) {
    if (node.kind != Kind::kGlobal || node.text == "collections.OrderedDict" ||
        node.text == "torch._utils._rebuild_tensor_v2" ||
        (node.text.starts_with("torch.") && node.text.ends_with("Storage"))) {
      return;
    }
    throw ConfigError(text("it refers to {}, and only tensors are read; save a state_dict()",
                           in_quotes(node.text)));
  }

  std::string_view member(const std::string& name) const {
    const auto found = members_.find(folder_ + name);
    if (found == members_.end()) throw ConfigError(text("it lacks {}", in_quotes(name)));
    return found->second;
  }

  const PickleNode& item(const PickleNode& collection, size_t index, Kind kind) const {
    require(index < collection.items.size());
    const PickleNode& node = pickle_.nodes[collection.items[index]];
    require(node.kind == kind);
    return node;
  }

  std::vector<int64_t> sizes(const PickleNode& collection) const {
    require(collection.items.size() <= 8);
    std::vector<int64_t> values;
    for (size_t index = 0; index < collection.items.size(); ++index) {
      values.push_back(item(collection, index, Kind::kInteger).integer);
      require(values.back() >= 0);
    }
    return values;
  }

  /// The call's arguments are (("storage", type, key, device, size), offset, shape, strides, ...).
  StoredArray tensor(const std::string& name, const PickleNode& call) {
    require(call.text == "torch._utils._rebuild_tensor_v2");
    const PickleNode& arguments = pickle_.nodes[call.arguments];
    const PickleNode& id = pickle_.nodes[item(arguments, 0, Kind::kPersistent).arguments];
    const std::string& type = item(id, 1, Kind::kGlobal).text;
    if (type != "torch.FloatStorage") {
      throw ConfigError(
          text("{} is a {}; weights must be float32", in_quotes(name), in_quotes(type)));
    }
    const auto storage = std::as_bytes(std::span(member("data/" + item(id, 2, Kind::kText).text)));
    const int64_t offset = item(arguments, 1, Kind::kInteger).integer;
    StoredArray array{"F32", sizes(item(arguments, 2, Kind::kCollection))};
    const std::vector<int64_t> strides = sizes(item(arguments, 3, Kind::kCollection));
    require(offset >= 0 && strides.size() == array.shape.size());

    uint64_t size = sizeof(float);
    for (const int64_t extent : array.shape) require(!__builtin_mul_overflow(size, extent, &size));
    require(size <= bytes_left_);
    bytes_left_ -= size;
    for (uint64_t element = 0; element < size / sizeof(float); ++element) {
      uint64_t place = offset;
      uint64_t rest = element;
      for (size_t axis = strides.size(); axis-- > 0; rest /= array.shape[axis]) {
        place += rest % array.shape[axis] * strides[axis];
      }
      if (place >= storage.size() / sizeof(float)) {
        throw ConfigError(text("{} lies outside its storage", in_quotes(name)));
      }
      std::ranges::copy(storage.subspan(place * sizeof(float), sizeof(float)),
                        std::back_inserter(array.bytes));
    }
    return array;
  }

  Members members_;
  std::string folder_;
  Pickle pickle_;
  uint64_t bytes_left_;
};

}  // namespace

StoredArrays from_state_dict(std::string_view file) {
  Members members = read_stored_zip(file);
  // Every member is in one folder, named after the file as it was first saved.
  const std::string first = members.empty() ? "" : members.begin()->first;
  return StateDictReader(std::move(members), first.substr(0, first.find('/') + 1), file.size())
      .read();
}

}  // namespace harl
