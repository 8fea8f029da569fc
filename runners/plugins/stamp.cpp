#include "runners/plugins/stamp.hpp"

#include <optional>
#include <string>

#include <elf.h>

#include "harl/core/system/files.hpp"
#include "harl/core/util/errors.hpp"
#include "harl/core/util/text.hpp"

namespace harl {
namespace {

constexpr std::string_view kStampSection = ".harl_plugin";

/// The sections of a 64-bit ELF file. The loader would crash on one that is cut short.
class ElfFile {
 public:
  explicit ElfFile(const std::filesystem::path& path)
      : name_(in_quotes(path.string())), content_(read_file(path)) {
    if (!content_.starts_with(ELFMAG) || record<Elf64_Ehdr>(0).e_type != ET_DYN) {
      throw ConfigError(text(
          "the plugin {} is not a shared library; `harl build` makes one of C++ source", name_));
    }
  }

  std::optional<std::string_view> section(std::string_view name) const {
    const auto header = record<Elf64_Ehdr>(0);
    const auto entry = [&](uint64_t index) {
      return record<Elf64_Shdr>(header.e_shoff + index * sizeof(Elf64_Shdr));
    };
    std::optional<std::string_view> found;
    for (uint64_t index = 0; index < header.e_shnum; ++index) {
      const Elf64_Shdr own = entry(index);
      if (text_at(entry(header.e_shstrndx).sh_offset + own.sh_name) == name) {
        found = text_at(own.sh_offset);
      }
    }
    return found;
  }

 private:
  std::string_view from(uint64_t offset, uint64_t least_bytes) const {
    if (offset > content_.size() || content_.size() - offset < least_bytes) {
      throw ConfigError(text("the plugin {} is cut short or damaged; build it again", name_));
    }
    return std::string_view(content_).substr(offset);
  }

  std::string_view text_at(uint64_t offset) const {
    const std::string_view rest = from(offset, 1);
    return rest.substr(0, rest.find('\0'));
  }

  template <class Record>
  Record record(uint64_t offset) const {
    Record value{};
    from(offset, sizeof(Record)).copy(reinterpret_cast<char*>(&value), sizeof(Record));
    return value;
  }

  std::string name_;
  std::string content_;
};

}  // namespace

void require_matching_stamp(const std::filesystem::path& plugin) {
  const ElfFile file(plugin);
  const std::optional<std::string_view> stamp = file.section(kStampSection);
  if (!stamp) {
    throw ConfigError(text("{} is not a harl plugin; CMake's harl_add_plugin makes one",
                           in_quotes(plugin.string())));
  }
  if (*stamp != library_stamp()) {
    throw ConfigError(text("the plugin {} was built for {}, but this is {}; build it again",
                           in_quotes(plugin.string()), in_quotes(*stamp),
                           in_quotes(library_stamp())));
  }
}

}  // namespace harl
