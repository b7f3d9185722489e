// The one table of a run's options. The command line, the YAML of sweeps and suites, the Python module and a
// sweep's axes all come from it.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "driver/commands.hpp"

namespace tilecast {

/// What each face must know of an option's words.
enum class OptionKind : uint8_t {
  /// "true" or "false", which the command line leaves out.
  kFlag,
  kWord,
  /// Any number of words. In YAML and Python, "NAME=WORD" is an entry of a section.
  kWords,
  /// Such words, each of them a shape.
  kShapes,
  /// A path. In YAML, paths count from the file's folder.
  kFile,
  /// The path of an array, and any number of them with names. Python takes the arrays themselves too.
  kArray,
  kArrays,
  /// A path or a built-in name. In YAML and Python it may also be the chip itself.
  kChip,
  /// "KEY=VALUE", over the chip. Later ones add to earlier ones.
  kSettings,
};

struct OptionAccess {
  OptionKind kind = OptionKind::kWord;
  /// As in "a whole number from 1 to 8".
  std::string takes;
  /// False if the word is not what it takes.
  std::function<bool(Request&, const std::string& word)> add;
  /// The words that ask for the same. There are none if the option is not set.
  std::function<std::vector<std::string>(const Request&)> get;
  std::function<void(Request&)> clear;
};

struct RunOption {
  std::string key;
  OptionAccess access;
  /// The commands that take it. `search` takes those of `sweep`.
  std::vector<std::string_view> commands;
  /// For --help: what stands for its value, what it does, and its heading.
  std::string value;
  std::string help;
  std::string_view group = "Options";
  /// Whether YAML and Python's keywords have it, and a sweep's row repeats it.
  bool is_in_files = true;
  bool can_vary = false;
  /// Where Python cannot use its key.
  std::string keyword;

  /// Its key with dashes: "--weight-bits".
  std::string flag() const;
  bool is_of(std::string_view command) const;
  bool takes_many() const;
};

const std::vector<RunOption>& run_options();
/// Null if there is none.
const RunOption* find_option(std::string_view key);

}  // namespace tilecast
