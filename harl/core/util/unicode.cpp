#include "harl/core/util/unicode.hpp"

#include <cstring>

#include <boost/locale/encoding_utf.hpp>

#include "harl/core/util/errors.hpp"
#include "harl/core/util/text.hpp"

namespace harl {
namespace {

using namespace std::string_view_literals;

template <class Unit>
std::string decode(std::string_view content, bool big_endian, std::string_view origin) {
  std::basic_string<Unit> units(content.size() / sizeof(Unit), 0);
  for (size_t i = 0; i < units.size() * sizeof(Unit); ++i) {
    const size_t place = big_endian ? sizeof(Unit) - 1 - i % sizeof(Unit) : i % sizeof(Unit);
    units[i / sizeof(Unit)] |= static_cast<uint32_t>(static_cast<uint8_t>(content[i]))
                               << (8 * place);
  }
  const auto damaged = [&] {
    return ConfigError(text("{} is not text, or is damaged UTF-{}", origin, 8 * sizeof(Unit)));
  };
  if (content.size() % sizeof(Unit) != 0) throw damaged();
  try {
    return boost::locale::conv::utf_to_utf<char>(units, boost::locale::conv::stop);
  } catch (const boost::locale::conv::conversion_error&) {
    throw damaged();
  }
}

std::string decode_any(std::string_view content, std::string_view origin) {
  const auto has = [&](size_t at, std::string_view bytes) {
    return at <= content.size() && content.substr(at).starts_with(bytes);
  };
  if (has(0, "\0\0"sv)) return decode<char32_t>(content, true, origin);
  if (has(0, "\xFF\xFE\0\0"sv) || has(1, "\0\0\0"sv)) {
    return decode<char32_t>(content, false, origin);
  }
  if (has(0, "\xFE\xFF"sv) || has(0, "\0"sv)) return decode<char16_t>(content, true, origin);
  if (has(0, "\xFF\xFE"sv) || has(1, "\0"sv)) return decode<char16_t>(content, false, origin);
  return std::string(content);
}

}  // namespace

std::string to_utf8(std::string_view content, std::string_view origin) {
  constexpr std::string_view kMark = "\xEF\xBB\xBF";
  std::string decoded = decode_any(content, origin);
  while (decoded.starts_with(kMark)) decoded.erase(0, kMark.size());
  return decoded;
}

}  // namespace harl
