#include "runners/storage/sha256.hpp"

#include <array>

#include <openssl/evp.h>

#include "harl/core/util/errors.hpp"
#include "harl/core/util/text.hpp"

namespace harl {

std::string sha256(std::string_view bytes) {
  std::array<unsigned char, 32> digest{};
  if (EVP_Digest(bytes.data(), bytes.size(), digest.data(), nullptr, EVP_sha256(), nullptr) != 1) {
    throw RunError("OpenSSL could not compute a SHA-256");
  }
  std::string digits;
  for (const unsigned char byte : digest) digits += text("{:02x}", byte);
  return digits;
}

std::string sha256(const StoredArrays& arrays) {
  std::string joined;
  for (const auto& [name, array] : arrays) {
    joined += name + '\0';
    joined.append(reinterpret_cast<const char*>(array.bytes.data()), array.bytes.size());
  }
  return sha256(joined);
}

}  // namespace harl
