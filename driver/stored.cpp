#include "driver/stored.hpp"

#include "driver/commands.hpp"
#include "driver/digest.hpp"
#include "driver/files/result_folder.hpp"
#include "program/io/program_file.hpp"
#include "report/html/diff_page.hpp"
#include "report/text/check.hpp"
#include "report/text/diff.hpp"
#include "support/files.hpp"

namespace tilecast {
namespace {

namespace fs = std::filesystem;

constexpr int64_t kMaxProgramBytes = int64_t{8} << 30;
constexpr int64_t kMaxResultBytes = int64_t{1} << 28;

}  // namespace

fs::path StoredProgram::folder() const { return folder_of(path); }

Feeds StoredProgram::feeds(const FeedOptions& options) const { return {fixed_inputs(program.host), options}; }

StoredProgram load_program(const fs::path& source) {
  const fs::path path = fs::is_regular_file(source) ? source : source / kProgramFile;
  return {path, at_place(valid_utf8(path.string()), [&] {
            require(fs::exists(path),
                    "there is no such file; give the folder that `tilecast map MODEL -o DIR` wrote");
            return decode_program(read_file(path, kMaxProgramBytes));
          })};
}

NamedResult load_result(const fs::path& source) {
  const fs::path path = fs::is_directory(source) ? source / kResultFile : source;
  const std::string name = valid_utf8(path.string());
  const auto digest_of = [path](const std::string& output) -> std::optional<std::string> {
    // Beside a copy under another name, the files may be those of a later run.
    std::error_code ignored;
    const bool is_own = path.filename() == kResultFile && output.starts_with("outputs/") &&
                        output.find("..") == std::string::npos;
    return is_own && fs::is_regular_file(path.parent_path() / output, ignored)
               ? std::optional(sha256("", {path.parent_path() / output}))
               : std::nullopt;
  };
  return {name, at_place(name, [&] { return read_file(path, kMaxResultBytes); }), digest_of};
}

Printed check_command(const fs::path& baseline, const fs::path& result,
                      const std::vector<std::string>& tolerances) {
  Tolerances allowed;
  for (const std::string& text : tolerances) allowed.set(text);
  const NamedResult before = load_result(baseline);
  const Comparison comparison = compare_results(before, load_result(result), allowed);
  return {.out = comparison.text() + (comparison.fails() ? "FAILED\n" : "passed\n"),
          .status = comparison.fails() ? 1 : 0};
}

Printed diff_command(const fs::path& before, const fs::path& after) {
  return {diff_text(load_result(before), load_result(after))};
}

Printed diff_command(const fs::path& before, const fs::path& after, const fs::path& folder) {
  const NamedResult a = load_result(before);
  const NamedResult b = load_result(after);
  const std::string page = diff_page(diff_runs(a, b));
  ResultFolder files(folder, {before, after});
  files.append(kDiffFile, page);
  files.commit();
  return {fmt::format("{}the page is {}\n", diff_text(a, b), (folder / kDiffFile).string())};
}

}  // namespace tilecast
