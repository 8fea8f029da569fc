// The writing half of state_dict.hpp.
#include <functional>
#include <numeric>

#include "harl/core/util/text.hpp"
#include "runners/storage/bytes.hpp"
#include "runners/storage/state_dict.hpp"
#include "runners/storage/stored_zip.hpp"

namespace harl {
namespace {

// Values as opcodes of pickle's protocol 2.

std::string integer(int64_t value) {
  std::string code = "J";
  append_number(code, static_cast<int32_t>(value));  // The ZIP file's limit is the tighter one.
  return code;
}

std::string unicode(std::string_view value) {
  std::string code = "X";
  append_number(code, static_cast<uint32_t>(value.size()));
  return code.append(value);
}

std::string global(std::string_view module, std::string_view name) {
  return text("c{}\n{}\n", module, name);
}

std::string tuple(std::string_view items) { return text("({}t", items); }

std::string call(const std::string& function, std::string_view arguments) {
  return function + tuple(arguments) + "R";
}

std::string empty_dictionary() { return call(global("collections", "OrderedDict"), ""); }

/// A contiguous tensor that fills the storage named `key`, and needs no gradient.
std::string tensor(const std::vector<int64_t>& shape, const std::string& key) {
  const int64_t size = std::reduce(shape.begin(), shape.end(), int64_t{1}, std::multiplies{});
  std::string extents;
  std::string strides;
  for (int64_t stride = size; const int64_t extent : shape) {
    extents += integer(extent);
    strides += integer(stride /= std::max<int64_t>(extent, 1));
  }
  const std::string storage = tuple(unicode("storage") + global("torch", "FloatStorage") +
                                    unicode(key) + unicode("cpu") + integer(size)) +
                              "Q";
  constexpr const char* kFalse = "\x89";
  return call(global("torch._utils", "_rebuild_tensor_v2"),
              storage + integer(0) + tuple(extents) + tuple(strides) + kFalse + empty_dictionary());
}

}  // namespace

std::string to_state_dict(const StoredArrays& arrays) {
  std::map<std::string, std::string_view> members = {{"archive/byteorder", "little"},
                                                     {"archive/version", "3\n"}};
  std::string items;
  for (int index = 0; const auto& [name, array] : arrays) {
    if (array.type != stored_type<float>()) {
      throw ConfigError(text("{} has the type {}; weights must be F32", name, array.type));
    }
    const std::string key = std::to_string(index++);
    items += unicode(name) + tensor(array.shape, key);
    members["archive/data/" + key] = {reinterpret_cast<const char*>(array.bytes.data()),
                                      array.bytes.size()};
  }
  const std::string pickle = "\x80\x02" + empty_dictionary() + "(" + items + "u.";
  members["archive/data.pkl"] = pickle;
  return write_stored_zip(members);
}

}  // namespace harl
