#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "harl/core/util/archive.hpp"

namespace harl::testing {

/// A safetensors file of tools/record.
class RecordedArrays {
 public:
  explicit RecordedArrays(const std::filesystem::path& path);

  bool has(const std::string& array) const { return arrays_.contains(array); }
  /// The size of an array's first dimension.
  int rows(const std::string& array) const { return arrays_.at(array).shape.at(0); }
  /// One row of an array, flattened, whatever its stored type.
  std::vector<float> floats(const std::string& array, int row) const;
  std::vector<int> integers(const std::string& array, int row) const;

  std::string name;
  std::map<std::string, std::string> metadata;

 private:
  StoredArrays arrays_;
};

}  // namespace harl::testing
