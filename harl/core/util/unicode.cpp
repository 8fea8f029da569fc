#include "harl/core/util/unicode.hpp"

#include <rapidjson/encodedstream.h>
#include <rapidjson/stringbuffer.h>

#include "harl/core/util/errors.hpp"
#include "harl/core/util/text.hpp"

namespace harl {
namespace {

/// RapidJSON tells the encoding and converts it. UTF-8 is kept as it is, since the other bytes that
/// a comment may hold do no harm.
std::string decode(std::string_view content, std::string_view origin) {
  namespace rj = rapidjson;
  // It looks at four bytes to begin with, and then always reads one unit ahead.
  const std::string padded = std::string(content) + "    ";
  rj::MemoryStream bytes(padded.data(), padded.size());
  // It asks what to assume where there is no mark, and the second character is beyond Latin-1.
  const rj::UTFType unless_16_be = padded[1] == '\0' ? rj::kUTF16LE : rj::kUTF8;
  rj::AutoUTFInputStream<unsigned, rj::MemoryStream> units(
      bytes, padded[0] == '\0' ? rj::kUTF16BE : unless_16_be);
  if (units.GetType() == rj::kUTF8) return std::string(content);

  const size_t width = units.GetType() < rj::kUTF32LE ? 2 : 4;
  bool is_whole = content.size() % width == 0;
  rj::StringBuffer decoded;
  while (is_whole && bytes.Tell() <= content.size()) {
    is_whole = rj::Transcoder<rj::AutoUTF<unsigned>, rj::UTF8<>>::Transcode(units, decoded);
  }
  if (!is_whole) throw ConfigError(text("{} is not text, or is damaged UTF-{}", origin, 8 * width));
  return {decoded.GetString(), decoded.GetSize()};
}

}  // namespace

std::string to_utf8(std::string_view content, std::string_view origin) {
  constexpr std::string_view kMark = "\xEF\xBB\xBF";
  const std::string decoded = decode(content, origin);
  std::string_view unmarked = decoded;
  while (unmarked.starts_with(kMark)) unmarked.remove_prefix(kMark.size());
  return std::string(unmarked);
}

}  // namespace harl
