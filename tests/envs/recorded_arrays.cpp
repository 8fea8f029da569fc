#include "tests/envs/recorded_arrays.hpp"

#include <cstring>

#include <nlohmann/json.hpp>

#include "harl/core/config/json.hpp"
#include "harl/core/system/files.hpp"

namespace harl::testing {
namespace {

template <class Wanted, class T>
std::vector<Wanted> read_row_of(const StoredArray& array, int row) {
  const size_t row_bytes = array.bytes.size() / array.shape.at(0);
  std::vector<T> values(row_bytes / sizeof(T));
  std::memcpy(values.data(), &array.bytes.at(row * row_bytes), row_bytes);
  return {values.begin(), values.end()};
}

template <class Wanted>
std::vector<Wanted> read_row(const StoredArray& array, int row) {
  if (array.type == "U8") return read_row_of<Wanted, uint8_t>(array, row);
  return array.type == "I32" ? read_row_of<Wanted, int32_t>(array, row)
                             : read_row_of<Wanted, float>(array, row);
}

}  // namespace

RecordedArrays::RecordedArrays(const std::filesystem::path& path) : name(path.stem()) {
  const std::string content = read_file(path);
  uint64_t header_size = 0;
  std::memcpy(&header_size, content.data(), sizeof header_size);
  Json header = Json::parse(content.substr(sizeof header_size, header_size));
  const auto data = std::as_bytes(std::span(content)).subspan(sizeof header_size + header_size);

  header.at("__metadata__").get_to(metadata);
  header.erase("__metadata__");
  for (const auto& [array, entry] : header.items()) {
    const std::vector<int64_t> ends = entry.at("data_offsets");
    arrays_[array] = {
        entry.at("dtype"), entry.at("shape"), {data.begin() + ends[0], data.begin() + ends[1]}};
  }
}

std::vector<float> RecordedArrays::floats(const std::string& array, int row) const {
  return read_row<float>(arrays_.at(array), row);
}

std::vector<int> RecordedArrays::integers(const std::string& array, int row) const {
  return read_row<int>(arrays_.at(array), row);
}

}  // namespace harl::testing
