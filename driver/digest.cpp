#include "driver/digest.hpp"

#include <openssl/evp.h>

#include <array>
#include <memory>

#include "support/basics.hpp"
#include "support/error.hpp"
#include "support/files.hpp"

namespace tilecast {

std::string sha256(std::string_view bytes, const std::vector<std::filesystem::path>& files) {
  constexpr int64_t kPiece = 1 << 20;
  const std::unique_ptr<EVP_MD_CTX, decltype(&EVP_MD_CTX_free)> context(EVP_MD_CTX_new(), EVP_MD_CTX_free);
  const auto check = [](int status) { ensure(status == 1, "OpenSSL cannot work out a SHA-256"); };
  const auto add = [&](std::string_view more) {
    check(EVP_DigestUpdate(context.get(), more.data(), more.size()));
  };
  check(context ? EVP_DigestInit_ex(context.get(), EVP_sha256(), nullptr) : 0);
  add(bytes);
  for (const std::filesystem::path& file : files) {
    for (const Range piece : pieces({0, file_bytes(file)}, kPiece))
      add(read_part(file, piece.begin, piece.size()));
  }
  std::array<unsigned char, 32> digest{};
  check(EVP_DigestFinal_ex(context.get(), digest.data(), nullptr));
  std::string hex;
  for (const unsigned char byte : digest) hex += fmt::format("{:02x}", byte);
  return hex;
}

KeyMaker& KeyMaker::operator<<(std::string_view part) {
  constexpr size_t kLongest = 1024;
  parts_ += fmt::format(" {}:", part.size());
  parts_ += part.size() > kLongest ? sha256(part) : std::string(part);
  return *this;
}

KeyMaker& KeyMaker::operator<<(const std::vector<std::string>& parts) {
  parts_ += fmt::format(" [{}", parts.size());
  for (const std::string& part : parts) *this << part;
  return *this;
}

KeyMaker& KeyMaker::operator<<(double number) { return *this << fmt::format("{}", number); }

}  // namespace tilecast
