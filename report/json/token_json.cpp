#include "report/json/token_json.hpp"

namespace tilecast {

Json real_step_json(const RealStep& step) {
  Json json = {{"step", step.name()}};
  if (!step.bias.empty()) json["bias"] = step.bias;
  if (!step.scales.empty()) json.update({{"multipliers", step.scales}, {"offsets", step.offsets}});
  if (!step.knots.empty()) json["knots"] = step.knots;
  if (step.spans_lanes()) json["width"] = step.width;
  if (step.kind == RealKind::kNormalize || step.kind == RealKind::kStandardize)
    json["epsilon"] = step.epsilon;
  if (step.reads_side())
    json.update({{"side", step.read.side}, {"repeat", step.read.repeat}, {"factor", step.factor}});
  if (step.side_has_codes) json["zero_point"] = step.read.zero;
  if (step.kind == RealKind::kToCodes) json.update({{"scale", step.factor}, {"zero_point", step.zero}});
  if (step.kind == RealKind::kToCodes || step.kind == RealKind::kTokenScale ||
      step.kind == RealKind::kRoundToken)
    json["codes"] = Json::array({step.codes.low, step.codes.high});
  return json;
}

Json attention_json(const Attention& attention) {
  return {{"sequences", attention.batch},
          {"queries", attention.queries},
          {"keys", attention.keys},
          {"heads", attention.heads},
          {"key_width", attention.key_width},
          {"value_width", attention.value_width},
          {"scale", attention.scale},
          {"causal", attention.is_causal},
          {"mask", attention.has_mask},
          {"bias_heads", attention.bias_heads},
          {"cache_tokens", attention.cache_tokens}};
}

}  // namespace tilecast
