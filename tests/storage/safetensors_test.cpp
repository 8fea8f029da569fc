#include "runners/storage/safetensors.hpp"

#include "harl/core/system/files.hpp"
#include "harl/core/util/text.hpp"
#include "runners/storage/bytes.hpp"
#include "runners/storage/checkpoints.hpp"
#include "runners/storage/model_folder.hpp"
#include "runners/storage/sha256.hpp"
#include "tests/support/checks.hpp"
#include "tests/support/files.hpp"
#include "tests/support/mutate.hpp"

namespace harl::testing {
namespace {

namespace fs = std::filesystem;

StoredArrays random_arrays(RandomStream& random) {
  StoredArrays arrays;
  const Archive archive = Archive::saving_to(arrays).scope("actor_agent0");
  double scalar = random.normal();
  archive.field("a \"scalar\"", scalar);
  for (int count = random.below(4); count > 0; --count) {
    archive.field(text("bytes{}", count), std::vector<uint8_t>(random.below(5), count));
    archive.field(text("floats{}", count), std::vector<float>(random.below(9), random.normal()));
  }
  return arrays;
}

std::string with_header(const std::string& header, size_t data_size) {
  std::string file;
  append_number<uint64_t>(file, header.size());
  return file + header + std::string(data_size, 'x');
}

TEST_CASE("SHA-256 gives the standard's example") {
  CHECK(sha256("abc") == "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
}

TEST_CASE("arrays survive the file, and any damage to it is noticed") {
  RandomStream random(1);
  for (int round = 0; round < 500; ++round) {
    const StoredArrays arrays = random_arrays(random);
    const std::string file = to_safetensors(arrays);
    REQUIRE((from_safetensors(file, Checksum::kRequired) == arrays));
    const std::string damaged = mutate(file, random);
    if (damaged != file)
      REQUIRE_THROWS_AS(from_safetensors(damaged, Checksum::kRequired), ConfigError);
  }
}

TEST_CASE("a file from elsewhere is read only within its bounds") {
  const auto read = [](const std::string& entry) {
    return from_safetensors(with_header(R"({"w": {"dtype": )" + entry + "}}", 8),
                            Checksum::kIfPresent);
  };
  CHECK(read(R"("F32", "shape": [2], "data_offsets": [0, 8])").at("w").bytes.size() == 8);
  CHECK_FAILS(ConfigError, read(R"("F32", "shape": [3], "data_offsets": [0, 12])"),
              "outside the file");
  CHECK_FAILS(ConfigError, read(R"("F32", "shape": [-2], "data_offsets": [0, 8])"),
              "outside the file");
  CHECK_FAILS(ConfigError, read(R"("F32", "shape": [1], "data_offsets": [0, 8])"),
              "does not fit its shape");
  CHECK_FAILS(ConfigError, read(R"("F16", "shape": [4], "data_offsets": [0, 8])"), "must be F32");
  CHECK_FAILS(ConfigError, read(R"("F32")"), "not that of a safetensors file");
}

TEST_CASE("restoring refuses a missing field, another shape, and an index out of bounds") {
  StoredArrays arrays;
  Archive::saving_to(arrays).field("indices", std::vector{1, 9});
  const Archive archive = Archive::restoring_from(arrays);
  std::vector<int> indices(2);
  CHECK_FAILS(ConfigError, archive.scope("a").field("b", indices), "a.b is missing");
  CHECK_FAILS(ConfigError, archive.field("indices", std::vector<float>(3)),
              "stored as I32 [2], but this config needs F32 [3]");
  CHECK_FAILS(ConfigError, archive.bounded_field("indices", indices, 0, 8), "holds 9");
}

TEST_CASE("the newest checkpoints are kept, and a damaged one gives way to the one before") {
  const TemporaryFolder folder;
  const Checkpoints checkpoints(folder.path());
  CHECK(!checkpoints.load_newest());
  const fs::path notes = folder.write("notes.txt", "mine");
  RandomStream random(1);
  std::vector<StoredArrays> states;
  for (const int64_t steps : {0, 900, 1000})
    checkpoints.save(steps, states.emplace_back(random_arrays(random)), 2);
  CHECK(std::distance(fs::directory_iterator(folder.path()), {}) == 3);
  CHECK(fs::exists(notes));
  CHECK((checkpoints.load_newest()->state == states[2]));

  fs::resize_file(checkpoints.load_newest()->file, 100);
  const LoadedCheckpoint older = checkpoints.load_newest().value();
  CHECK((older.state == states[1]));
  CHECK(older.damage.at(0) == doctest::Contains("1000.safetensors' is damaged"));
  checkpoints.save(900, states[1], 1);
  CHECK((checkpoints.load_newest()->state == states[1]));

  fs::resize_file(older.file, 0);
  CHECK_FAILS(ConfigError, checkpoints.load_newest(), "no checkpoint can be read");
}

TEST_CASE("a checkpoint of a later format is refused, not passed over") {
  const TemporaryFolder folder;
  const Checkpoints checkpoints(folder.path());
  checkpoints.save(0, {}, 2);
  const auto later = [](const std::string& digest) {
    return with_header(R"({"__metadata__":{"sha256":")" + digest + R"(","format_version":"2"}})",
                       0);
  };
  folder.write("step-0000000000000005.safetensors", later(sha256(later(std::string(64, '0')))));
  CHECK_FAILS(ConfigError, checkpoints.load_newest(), "format version '2'");
}

TEST_CASE("a models folder is replaced whole, and keeps the user's own files") {
  const TemporaryFolder folder;
  const fs::path models = folder.path() / "models";
  RandomStream random(1);
  const StoredArrays first = random_arrays(random);
  const StoredArrays second = random_arrays(random);
  write_models(models, first, first);
  const fs::path notes = folder.write("models/kept/notes.txt", "mine");
  const fs::path deeper = folder.write("models/best/notes.txt", "mine too");
  write_models(models, second, first);
  CHECK((read_models(find_models(folder.path())) == second));
  CHECK((read_models(models / "best") == first));
  CHECK(read_file(notes) == "mine");
  CHECK(read_file(deeper) == "mine too");
  CHECK(std::distance(fs::directory_iterator(folder.path()), {}) == 1);
}

TEST_CASE("a file that is written in parts has the same bytes, whatever an earlier write left") {
  const TemporaryFolder folder;
  RandomStream random(4);
  folder.write("below/own.safetensors.partial", std::string(10'000, 'x'));
  CHECK(is_unused_folder(folder.path()));
  const fs::path file = folder.path() / "below/own.safetensors";
  for (int round = 0; round < 5; ++round) {
    const StoredArrays arrays = random_arrays(random);
    write_safetensors(file, arrays);
    CHECK(read_file(file) == to_safetensors(arrays));
  }
  CHECK(!is_unused_folder(folder.path()));
  CHECK(!is_unused_folder(file));
}

}  // namespace
}  // namespace harl::testing
