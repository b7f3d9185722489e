#include "report/html/diff_page.hpp"

#include "report/html/page.hpp"

namespace tilecast {
namespace embedded {
std::string_view diff_html();
std::string_view diff_js();
}  // namespace embedded

namespace {

Json changes_json(const std::vector<RunDiff::Change>& changes) {
  Json list = Json::array();
  for (const RunDiff::Change& change : changes)
    list.push_back({{"name", change.name},
                    {"before", change.before},
                    {"after", change.after},
                    {"ratio", change.ratio ? Json(*change.ratio) : Json()}});
  return list;
}

}  // namespace

std::string diff_page(const RunDiff& diff) {
  Json data = {{"keys", changes_json(diff.keys)},
               {"costs", changes_json(diff.costs)},
               {"figures", changes_json(diff.figures)},
               {"layers", Json::array()}};
  for (const RunDiff::Side& side : {diff.before, diff.after})
    data["sides"].push_back({{"name", side.name}, {"model", side.model}, {"bottleneck", side.bottleneck}});
  for (const RunDiff::Layer& layer : diff.layers)
    data["layers"].push_back(
        {{"name", layer.name}, {"short_name", layer.short_name}, {"fields", changes_json(layer.fields)}});
  return html_page("tilecast diff", embedded::diff_html(), data, embedded::diff_js());
}

}  // namespace tilecast
