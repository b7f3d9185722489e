// The kinds of option that commands have. Only command_line.cpp includes this, since CLI11 is slow to
// compile.
#pragma once

#include <CLI/CLI.hpp>

#include "driver/run_options.hpp"

namespace tilecast {

template <class T>
CLI::Option* add_optional(CLI::App* command, const std::string& name, std::optional<T>& field,
                          const std::string& kind, const std::string& help) {
  return command
      ->add_option_function<std::string>(
          name, [&field](const std::string& text) { field = text; }, help)
      ->type_name(kind);
}

inline void add_repeated(CLI::App* command, const std::string& name, std::vector<std::string>& field,
                         const std::string& kind, const std::string& help) {
  // One word each time, so that the model's name can follow.
  command
      ->add_option_function<std::string>(
          name, [&field](const std::string& text) { field.push_back(text); }, help)
      ->type_name(kind)
      ->trigger_on_parse();
}

inline CLI::Option* add_numbers(CLI::App* command, const std::string& name, std::vector<double>& field,
                                const std::string& help) {
  const auto read = [&field, name](const std::string& text) {
    for (const std::string& word : split(text, ',')) {
      require(parse_real(word).has_value(), "{} is '{}', but must be numbers with commas between them", name,
              text);
      field.push_back(parse_real(word).value_or(0));
    }
  };
  return command->add_option_function<std::string>(name, read, help)
      ->type_name("X[,X...]")
      ->trigger_on_parse();
}

template <class Field>
CLI::Option* add_whole(CLI::App* command, const std::string& name, Field& field, int64_t low, int64_t high,
                       const std::string& help) {
  const auto read = [=, &field](const std::string& text) {
    const int64_t number = parse_integer(text).value_or(low - 1);
    require(number >= low && number <= high, "{} is '{}', but must be a whole number from {} to {}", name,
            text, low, high);
    field = number;
  };
  return command->add_option_function<std::string>(name, read, help)->type_name("N");
}

/// Gives a command those of a run's options that the table lists for it.
inline void add_run_options(CLI::App* command, Request& request) {
  for (const RunOption& option : run_options()) {
    if (!option.is_of(command->get_name())) continue;
    const auto add = [&](const std::string& word) {
      const Method method = request.preparation.quantizing.method;
      require(option.access.add(request, word), "{} is '{}', but must be {}", option.flag(), word,
              option.access.takes);
      // Each of the two chooses the method. YAML takes the later key, but here the order means nothing.
      require(method == Method::kMinMax || method == request.preparation.quantizing.method,
              "--percentile goes with --method percentile");
    };
    CLI::Option* added =
        option.access.kind == OptionKind::kFlag
            ? command->add_flag_function(
                  option.flag(), [add](int64_t count) { add(count > 0 ? "true" : "false"); }, option.help)
            : command->add_option_function<std::string>(option.flag(), add, option.help)
                  ->type_name(option.value);
    // One word each time, so that the model's name can follow.
    added->group(std::string(option.group))->trigger_on_parse(option.takes_many());
  }
}

}  // namespace tilecast
