// Files, commands and refusals.
#pragma once

#include <gmock/gmock.h>

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "ir/tensor.hpp"

namespace tilecast::test {

using testing::ElementsAre;
using testing::HasSubstr;

/// The message of the InputError that `work` throws, or "not refused".
std::string refusal(const std::function<void()>& work);

std::filesystem::path source_path(const std::string& name);
/// In the folder of reference results and real models, beside the checkout. Tests skip if it is missing.
std::filesystem::path shared_path(const std::string& name);
std::string contents(const std::filesystem::path& path);
Tensor floats(const Shape& shape, const std::vector<float>& values);

/// For each part of a property test: 40, or $TILECAST_SEEDS.
int seeds_per_part();

/// A folder that lasts as long as the object.
class Scratch {
 public:
  Scratch();
  Scratch(const Scratch&) = delete;
  ~Scratch();

  std::string operator/(const std::string& name) const { return (path_ / name).string(); }
  /// Gives the file's path.
  std::string write(const std::string& name, const std::string& bytes) const;
  std::string write(const std::string& name, const Tensor& array) const;

 private:
  std::filesystem::path path_;
};

struct Finished {
  int status = 0;
  std::string out;
  std::string err;
};

Finished tilecast(const std::vector<std::string>& words);

}  // namespace tilecast::test
