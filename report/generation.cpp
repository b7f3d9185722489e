#include "report/generation.hpp"

#include "report/html/plot.hpp"

namespace tilecast {
namespace {

const Generation* generation_of(const Analysis& analysis) {
  return analysis.measured != nullptr && analysis.measured->generation ? &*analysis.measured->generation
                                                                       : nullptr;
}

}  // namespace

double tokens_per_second(const Analysis& analysis) {
  return analysis.program.arch.clock_mhz * 1e6 /
         static_cast<double>(analysis.measured->steady.interval_cycles);
}

std::string cache_place(const Analysis& analysis) {
  if (!takes_turns(analysis.program)) return "tiles";
  return analysis.schedule.edge_name(analysis.schedule.floor.cache_ports.front());
}

Json generation_json(const Analysis& analysis) {
  const Generation* generation = generation_of(analysis);
  if (generation == nullptr) return {};
  const Prompt prompt = analysis.program.prompt.value_or(Prompt());
  Json json = {{"prompt_tokens", prompt.tokens.size()},
               {"tokens", generation->tokens},
               {"prefill_cycles", generation->prefill_cycles},
               {"prompt_batch", generation->prompt_batch},
               {"token_cycles", generation->token_cycles},
               {"tokens_per_second", tokens_per_second(analysis)},
               {"token_energy_uj", analysis.costs.energy_uj.total()},
               {"kv_bytes", cache_bytes(analysis.program)},
               {"kv_tokens", prompt.cache_tokens()},
               {"kv_place", cache_place(analysis)},
               {"contexts", Json::array()}};
  for (size_t index = 0; index < prompt.contexts.size(); ++index)
    json["contexts"].push_back(
        {{"tokens", prompt.contexts[index]}, {"cycles", generation->context_cycles[index]}});
  return json;
}

std::string generation_svg(const Analysis& analysis) {
  const Generation* generation = generation_of(analysis);
  if (generation == nullptr) return "";
  const Prompt prompt = analysis.program.prompt.value_or(Prompt());
  std::map<int64_t, Cycle> times;
  for (size_t index = 0; index < prompt.contexts.size(); ++index)
    times[prompt.contexts[index]] = generation->context_cycles[index];
  for (int64_t index = 0; index < std::ssize(generation->token_cycles); ++index)
    times[std::ssize(prompt.tokens) + 1 + index] = generation->token_cycles[index];
  if (times.empty()) return "";
  Plot plot{.title = "A token's time against its context",
            .x_label = "tokens that it sees",
            .y_label = "microseconds",
            .series = {{"one token"}},
            .top = 0};
  for (const auto& [tokens, cycles] : times) {
    const double us = static_cast<double>(cycles) / analysis.program.arch.clock_mhz;
    plot.series[0].points.emplace_back(tokens, us);
    plot.top = std::max(plot.top, 1.1 * us);
  }
  return plot_svg(plot);
}

}  // namespace tilecast
