#include "report/text/inspection.hpp"

#include <fmt/core.h>

#include "report/json/json.hpp"
#include "report/text/table.hpp"
#include "support/text.hpp"

namespace tilecast {
namespace {

struct Totals {
  int64_t macs = 0;
  int64_t device_macs = 0;
  int64_t activation_bytes = 0;

  explicit Totals(const Inspection& inspection) {
    for (const InspectedOperator& op : inspection.operators) {
      macs += op.macs;
      device_macs += op.on_device ? op.macs : 0;
      activation_bytes += op.activation_bytes;
    }
  }
};

std::string shapes_text(const std::vector<Shape>& shapes) {
  constexpr size_t kMostShown = 2;
  std::vector<std::string> parts;
  for (size_t i = 0; i < std::min(shapes.size(), kMostShown); ++i) parts.push_back(shape_text(shapes[i]));
  if (shapes.size() > kMostShown) parts.push_back(fmt::format("+{}", shapes.size() - kMostShown));
  return join(parts);
}

std::string amount(int64_t count) { return with_si_prefix(static_cast<double>(count)); }

}  // namespace

std::string inspection_text(const Inspection& inspection) {
  Table table({"node", "type", "input", "output", ">MACs", ">parameters", ">output bytes", "runs on"});
  for (const InspectedOperator& op : inspection.operators) {
    table.add({op.name, op.type, shapes_text(op.inputs), shapes_text(op.outputs), amount(op.macs),
               amount(op.parameters), amount(op.activation_bytes),
               op.on_device
                   ? "device"
                   : "host: " + (op.host_reason.empty() ? "it only moves or rounds data" : op.host_reason)});
  }
  const Totals totals(inspection);
  table.add({"total", "", "", "", amount(totals.macs), amount(inspection.parameters),
             amount(totals.activation_bytes),
             totals.macs == 0 ? ""
                              : fmt::format("{:.1f}% of MACs on the device",
                                            100 * static_cast<double>(totals.device_macs) /
                                                static_cast<double>(totals.macs))});
  return table.text();
}

std::string inspection_json(const Inspection& inspection) {
  const Totals totals(inspection);
  Json json = json_document();
  json.update({{"model", inspection.model_name},
               {"macs", totals.macs},
               {"device_macs", totals.device_macs},
               {"parameters", inspection.parameters},
               {"activation_bytes", totals.activation_bytes},
               {"operators", Json::array()},
               {"notes", inspection.notes}});
  for (const InspectedOperator& op : inspection.operators) {
    json["operators"].push_back({{"name", op.name},
                                 {"type", op.type},
                                 {"inputs", op.inputs},
                                 {"outputs", op.outputs},
                                 {"macs", op.macs},
                                 {"parameters", op.parameters},
                                 {"activation_bytes", op.activation_bytes},
                                 {"runs_on", op.on_device ? "device" : "host"},
                                 {"reason", op.host_reason}});
  }
  return json_text(json, 2);
}

}  // namespace tilecast
