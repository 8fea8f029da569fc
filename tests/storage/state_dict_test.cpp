#include "runners/storage/state_dict.hpp"

#include "harl/core/system/files.hpp"
#include "runners/storage/bytes.hpp"
#include "runners/storage/stored_zip.hpp"
#include "tests/support/checks.hpp"
#include "tests/support/files.hpp"
#include "tests/support/mutate.hpp"

namespace harl::testing {
namespace {

using Members = std::map<std::string, std::string>;

/// Without CRCs, so that changed members reach the pickle reader.
std::string zipped(const Members& members) {
  std::string file;
  std::string directory;
  for (const auto& [name, content] : members) {
    directory += "PK\1\2" + std::string(20, '\0');
    append_number<uint32_t>(directory, content.size());
    append_number<uint16_t>(directory, name.size());
    directory += std::string(12, '\0');
    append_number<uint32_t>(directory, file.size());
    directory += name;
    file += "PK\3\4" + std::string(26, '\0') + content;
  }
  std::string end = "PK\5\6" + std::string(6, '\0');
  append_number<uint16_t>(end, members.size());
  append_number<uint32_t>(end, directory.size());
  append_number<uint32_t>(end, file.size());
  return file + directory + end;
}

/// {"w": a tensor on a GPU} over the storage 0, 1, ..., 6; `layout` is its offset, shape and
/// strides.
std::string one_tensor(const std::string& layout, const std::string& type = "FloatStorage") {
  std::string storage;
  for (int i = 0; i < 7; ++i) append_number<float>(storage, i);
  return zipped(
      {{"x/data/0", storage},
       {"x/data.pkl",
        "\x80\x02}\x8c\x01wctorch._utils\n_rebuild_tensor_v2\n((\x8c\x07storagectorch\n" + type +
            "\n\x8c\x01"
            "0\x8c\x06"
            "cuda:0K\x07tQ" +
            layout + "tRs."}});
}

TEST_CASE("a state dictionary's tensors are read through their offset and strides") {
  const StoredArrays arrays = from_state_dict(one_tensor("K\1K\3K\2\x86K\1K\3\x86"));
  std::vector<float> values(6);
  Archive::restoring_from(arrays).shaped_field<float>("w", values, {3, 2});
  CHECK(values == std::vector<float>{1, 4, 2, 5, 3, 6});
  CHECK_FAILS(ConfigError, from_state_dict(one_tensor("K\2K\6\x85K\1\x85")), "outside its storage");
  CHECK_FAILS(ConfigError, from_state_dict(one_tensor("K\1))", "HalfStorage")), "must be float32");
}

TEST_CASE("a pickle that would call anything else is refused") {
  CHECK_FAILS(ConfigError,
              from_state_dict(zipped({{"x/data.pkl",
                                       "\x80\x02"
                                       "cos\ngetcwd\n)R."}})),
              "it refers to 'os.getcwd'");
  CHECK_FAILS(ConfigError, from_state_dict("\x80\x02\x8a\x0a"), "PyTorch 1.6 and later");
}

TEST_CASE("a damaged .pt file is refused or unharmed, and a damaged pickle does no harm") {
  const std::string file = read_file(data_path("harl_run/models/value_normalizer.pt"));
  const StoredArrays whole = from_state_dict(file);
  CHECK(whole.size() == 3);
  Members members;
  for (const auto& [name, content] : read_stored_zip(file)) members[name] = content;
  CHECK((from_state_dict(zipped(members)) == whole));

  RandomStream random(1);
  const auto refused = [](const std::string& bytes, const StoredArrays* expected) {
    try {
      const StoredArrays read = from_state_dict(bytes);
      if (expected != nullptr) REQUIRE((read == *expected));
      return 0;
    } catch (const ConfigError&) {
      return 1;
    }
  };
  int refusals = 0;
  for (int round = 0; round < 2000; ++round) {
    refusals += refused(mutate(file, random), &whole);
    Members changed = members;
    changed["value_normalizer/data.pkl"] = mutate(changed["value_normalizer/data.pkl"], random);
    refusals += refused(zipped(changed), nullptr);
  }
  CHECK(refusals > 3000);
}

}  // namespace
}  // namespace harl::testing
