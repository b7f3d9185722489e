#include "driver/stored.hpp"

#include "driver/commands.hpp"
#include "driver/result_folder.hpp"
#include "ir/files.hpp"
#include "program/program_file.hpp"
#include "report/diff.hpp"

namespace tilecast {
namespace {

namespace fs = std::filesystem;

constexpr int64_t kMaxProgramBytes = int64_t{8} << 30;
constexpr int64_t kMaxResultBytes = int64_t{1} << 28;

NamedResult load_result(const fs::path& source) {
  const fs::path path = fs::is_directory(source) ? source / kResultFile : source;
  const std::string name = valid_utf8(path.string());
  return {name, at_place(name, [&] { return read_file(path, kMaxResultBytes); })};
}

}  // namespace

Feeds StoredProgram::feeds(const FeedOptions& options) const {
  std::vector<DeclaredInput> inputs;
  for (const ValueId id : program.host.inputs)
    inputs.push_back(DeclaredInput::fixed(program.host.values[id].name, program.host.values[id].type));
  return {inputs, options};
}

StoredProgram load_program(const fs::path& source) {
  const fs::path path = fs::is_regular_file(source) ? source : source / kProgramFile;
  return {path, at_place(valid_utf8(path.string()), [&] {
            require(fs::exists(path),
                    "there is no such file; give the folder that `tilecast map MODEL -o DIR` wrote");
            return decode_program(read_file(path, kMaxProgramBytes));
          })};
}

Printed diff_command(const fs::path& before, const fs::path& after) {
  return {diff_text(load_result(before), load_result(after))};
}

}  // namespace tilecast
