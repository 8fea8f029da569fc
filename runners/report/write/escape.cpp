#include "runners/report/write/escape.hpp"

#include <charconv>
#include <iterator>

#include <boost/locale/utf.hpp>

#include "harl/core/util/text.hpp"

namespace harl::report {
namespace {

using Utf8 = boost::locale::utf::utf_traits<char>;

bool is_alphanumeric(char32_t letter) {
  return (letter >= '0' && letter <= '9') || (letter >= 'a' && letter <= 'z') ||
         (letter >= 'A' && letter <= 'Z');
}

bool is_printable(char32_t letter) {
  const auto within = [&](char32_t first, char32_t last) {
    return letter >= first && letter <= last;
  };
  return within(' ', 0x10FFFF) && !within(0x7F, 0x9F) && !within(0x2028, 0x202E) &&
         !within(0x2066, 0x2069) && !within(0xFFFE, 0xFFFF);
}

std::string latex_letter(char32_t letter) {
  std::string bytes = to_bytes({&letter, 1});
  const auto is_in = [&](std::u32string_view set) {
    return set.find(letter) != std::u32string_view::npos;
  };
  if (is_in(U"#$%&_{}")) return "\\" + bytes;
  // These would be read as arguments of the line break before them, or join into ligatures.
  if (is_in(U"[]*")) return "{" + bytes + "}";
  if (is_in(U"-`'")) return bytes + "{}";
  switch (letter) {
    case '\\':
      return "\\textbackslash{}";
    case '~':
      return "\\textasciitilde{}";
    case '^':
      return "\\textasciicircum{}";
    case '<':
      return "\\textless{}";
    case '>':
      return "\\textgreater{}";
    case '|':
      return "\\textbar{}";
    case '"':
      return "\\texttt{\\char34}";
    case U'†':
      return "\\dag{}";
    default:
      break;
  }
  const bool is_latin = letter >= 0xC0 && letter <= 0xFF && !is_in(U"ÐÞðþ");
  if (letter < 0x80 || is_latin) return bytes;
  return text(R"({{\ifdefined\Umathchar {}\else [U+{:04X}]\fi}})", bytes,
              static_cast<uint32_t>(letter));
}

}  // namespace

std::u32string characters(std::string_view words) {
  std::u32string letters;
  for (size_t at = 0; at < words.size();) {
    const char* next = &words[at];
    const char32_t letter = Utf8::decode(next, std::to_address(words.end()));
    letters += is_printable(letter) ? letter : U'\uFFFD';
    // After a bad byte, the next may start a good character.
    at += letter <= 0x10FFFF ? next - &words[at] : 1;
  }
  return letters;
}

std::string to_bytes(std::u32string_view letters) {
  std::string bytes;
  for (const char32_t letter : letters) Utf8::encode(letter, std::back_inserter(bytes));
  return bytes;
}

std::string markup_text(std::string_view words) {
  std::string escaped;
  for (const char letter : to_bytes(characters(words))) {
    const bool is_special = std::string_view("&<>\"'").find(letter) != std::string_view::npos;
    escaped += is_special ? text("&#{};", static_cast<int>(letter)) : std::string(1, letter);
  }
  return escaped;
}

std::string csv_text(std::string_view words) {
  std::string field = to_bytes(characters(words));
  const std::string_view visible = trimmed(field);
  const auto starts_with_any = [&](const auto&... signs) {
    return (visible.starts_with(signs) || ...);
  };
  const bool is_number = parse_number(field) && field.find_first_of("nN") == std::string::npos;
  if (starts_with_any("=", "+", "-", "@", "＝", "＋", "－", "＠") && !is_number)
    field.insert(0, "'");
  // In many countries a spreadsheet splits at semicolons.
  if (field.find_first_of(",;\"") == std::string::npos) return field;
  return "\"" + replaced(field, "\"", "\"\"") + "\"";
}

std::string latex_text(std::string_view words) {
  std::string escaped;
  for (const char32_t letter : characters(words)) escaped += latex_letter(letter);
  return escaped;
}

std::string address_text(std::string_view words) {
  std::string escaped;
  for (const char letter : words) {
    const auto code = static_cast<unsigned char>(letter);
    const bool is_plain = is_alphanumeric(code) || letter == '-' || letter == '_' || letter == '.';
    escaped += is_plain ? std::string(1, letter) : text("%{:02X}", code);
  }
  return escaped;
}

std::string file_name_text(std::string_view words) {
  std::string name;
  for (const char letter : words.substr(0, 60)) {
    if (is_alphanumeric(static_cast<unsigned char>(letter)) || letter == '_') {
      name += letter;
    } else if (!name.empty() && name.back() != '-') {
      name += '-';
    }
  }
  if (name.ends_with('-')) name.pop_back();
  return name;
}

std::string replaced(std::string_view words, std::string_view from, std::string_view to) {
  std::string result;
  for (size_t at = words.find(from); at != std::string_view::npos; at = words.find(from)) {
    result.append(words.substr(0, at)).append(to);
    words.remove_prefix(at + from.size());
  }
  return result.append(words);
}

std::optional<double> parse_number(std::string_view word) {
  const std::string digits(trimmed(word));
  double number = 0;
  const char* end = digits.data() + digits.size();
  const auto [stop, error] = std::from_chars(digits.data(), end, number);
  return error == std::errc() && stop == end ? std::optional(number) : std::nullopt;
}

std::string counted(int64_t count, std::string_view noun) {
  return text("{} {}{}", count, noun, count == 1 ? "" : "s");
}

}  // namespace harl::report
