#include "runners/storage/sha256.hpp"

#include <array>
#include <memory>
#include <vector>

#include <openssl/evp.h>

#include "harl/core/util/errors.hpp"
#include "harl/core/util/text.hpp"

namespace harl {

std::string sha256(std::string_view bytes) { return sha256_of_parts({&bytes, 1}); }

std::string sha256_of_parts(std::span<const std::string_view> parts) {
  const auto require = [](bool has_worked) {
    if (!has_worked) throw RunError("OpenSSL could not compute a SHA-256");
  };
  const std::unique_ptr<EVP_MD_CTX, void (*)(EVP_MD_CTX*)> context(EVP_MD_CTX_new(),
                                                                   EVP_MD_CTX_free);
  require(context && EVP_DigestInit_ex(context.get(), EVP_sha256(), nullptr) == 1);
  for (const std::string_view part : parts) {
    require(EVP_DigestUpdate(context.get(), part.data(), part.size()) == 1);
  }
  std::array<unsigned char, 32> digest{};
  require(EVP_DigestFinal_ex(context.get(), digest.data(), nullptr) == 1);
  std::string digits;
  for (const unsigned char byte : digest) digits += text("{:02x}", byte);
  return digits;
}

std::string sha256(const StoredArrays& arrays) {
  std::vector<std::string_view> parts;
  for (const auto& [name, array] : arrays) {
    parts.emplace_back(name.c_str(), name.size() + 1);
    parts.emplace_back(reinterpret_cast<const char*>(array.bytes.data()), array.bytes.size());
  }
  return sha256_of_parts(parts);
}

}  // namespace harl
