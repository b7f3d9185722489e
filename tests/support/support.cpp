#include "tests/support/support.hpp"

#include <cstdlib>
#include <fstream>
#include <sstream>

#include "cli/command_line.hpp"
#include "frontend/npy.hpp"
#include "support/error.hpp"
#include "support/files.hpp"

namespace tilecast::test {

namespace fs = std::filesystem;

std::string refusal(const std::function<void()>& work) {
  try {
    work();
  } catch (const InputError& error) {
    return error.what();
  }
  return "not refused";
}

fs::path source_path(const std::string& name) { return fs::path(TILECAST_SOURCE_DIR) / name; }
fs::path shared_path(const std::string& name) { return source_path("../shared") / name; }
std::string contents(const fs::path& path) { return read_file(path, INT32_MAX); }
Tensor floats(const Shape& shape, const std::vector<float>& values) {
  return Tensor::from(DType::kFloat32, shape, values);
}

/// No test sees the user's cache, or that of another run of the tests.
class OwnCache : public testing::Environment {
 public:
  void SetUp() override { setenv("XDG_CACHE_HOME", (folder_.emplace() / "cache").c_str(), 1); }
  void TearDown() override { folder_.reset(); }

 private:
  std::optional<Scratch> folder_;
};
const testing::Environment* const own_cache = testing::AddGlobalTestEnvironment(new OwnCache);

int seeds_per_part() {
  const char* wanted = std::getenv("TILECAST_SEEDS");
  return wanted == nullptr ? 40 : std::atoi(wanted);
}

Scratch::Scratch() {
  std::string pattern = (fs::temp_directory_path() / "tilecast-test-XXXXXX").string();
  ensure(mkdtemp(pattern.data()) != nullptr, "a scratch folder can be made");
  path_ = pattern;
}

Scratch::~Scratch() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

std::string Scratch::write(const std::string& name, const std::string& bytes) const {
  fs::create_directories((path_ / name).parent_path());
  std::ofstream(path_ / name, std::ios::binary) << bytes;
  return *this / name;
}

std::string Scratch::write(const std::string& name, const Tensor& array) const {
  return write(name, npy_header(array.type())
                         .append(reinterpret_cast<const char*>(array.bytes().data()), array.bytes().size()));
}

Finished tilecast(const std::vector<std::string>& words) {
  std::ostringstream out;
  std::ostringstream err;
  const int status = run_command_line(words, out, err);
  return {status, out.str(), err.str()};
}

}  // namespace tilecast::test
