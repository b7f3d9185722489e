// The driver, for python/tilecast. A request arrives as the JSON that `parse_request` reads.
#include <nanobind/nanobind.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <mutex>

#include "driver/request_text.hpp"
#include "driver/run_options.hpp"

namespace tilecast {
namespace {

namespace nb = nanobind;
namespace fs = std::filesystem;

/// Lets Python run its signal handlers now and then. What one raises stays set until `released` passes it on.
bool has_signal() {
  using namespace std::chrono_literals;
  static std::chrono::steady_clock::time_point next_look;
  const auto now = std::chrono::steady_clock::now();
  if (now < next_look) return false;
  next_look = now + 50ms;
  const nb::gil_scoped_acquire gil;
  return PyErr_CheckSignals() != 0;
}

/// Other Python threads run meanwhile, but only one may be in here: SystemC's context is a global.
template <class Work>
auto released(const Work& work) {
  static std::mutex only_one;
  try {
    const nb::gil_scoped_release no_gil;
    const std::scoped_lock lock(only_one);
    return work();
  } catch (const Interrupted&) {
    throw nb::python_error();
  } catch (const fs::filesystem_error& error) {
    refuse("{}: {}", valid_utf8(error.path1().string()), error.code().message());
  } catch (const InputError& error) {
    throw InputError(valid_utf8(error.what()));
  }
}

/// Gives what the command prints, and raises its warnings in Python.
std::string shown(const Printed& printed) {
  for (const std::string& warning : printed.warnings) {
    if (PyErr_WarnEx(PyExc_UserWarning, valid_utf8(warning).c_str(), 2) != 0) throw nb::python_error();
  }
  return valid_utf8(printed.out);
}

Request request_of(const std::string& json, bool cache, const std::optional<fs::path>& folder = {}) {
  Request request = parse_request(json);
  request.no_cache = !cache;
  request.folder = folder;
  return request;
}

struct ConvertedModel {
  Request request;
  Workload workload;
};

struct MappedModel {
  Program program;
  std::vector<std::string> notes;
};

ConvertedModel convert_model(const std::string& json, bool cache) {
  ConvertedModel model = released([&] {
    const Request request = request_of(json, cache);
    return ConvertedModel{request, convert_request(request, Purpose::kTimingOnly)};
  });
  shown({.warnings = model.request.warnings});
  return model;
}

MappedModel map_converted(const ConvertedModel& model, const std::string& json, bool keeps_files) {
  return released([&] {
    Request request = model.request;
    overlay(request, parse_request(json));
    request.no_cache = !keeps_files;
    const Arch arch = load_chip(request.arch, request.settings);
    // This is the one key of a chip that the converter reads.
    const std::optional<Workload> again = arch.mapping.host_operators.empty()
                                              ? std::nullopt
                                              : std::optional(convert_request(request, Purpose::kTimingOnly));
    const Workload& workload = again ? *again : model.workload;
    Cache cache = cache_of(request);
    MappedModel mapped{{}, workload.converted.notes};
    mapped.program = map_workload(workload, arch, mapped.notes, cache);
    return mapped;
  });
}

std::string run_model(const std::string& command, const std::string& json, bool cache, bool trace,
                      bool advise, const fs::path& folder) {
  return shown(released([&] {
    Request request = request_of(json, cache, folder);
    request.trace = trace;
    request.advise = advise;
    request.words = command_words(command, request);
    return (command == "run" ? run_command : infer_command)(request);
  }));
}

std::string simulate_mapped(const MappedModel& mapped, const std::string& json, bool trace,
                            const fs::path& folder) {
  return shown(released([&] {
    Request request = request_of(json, false, folder);
    request.trace = trace;
    return sim_program(request, {"", mapped.program}, mapped.notes);
  }));
}

/// `command` is "sweep" or "search".
std::string explore_file(const std::string& command, const fs::path& file, const std::string& json,
                         bool cache, const fs::path& folder, std::optional<int64_t> jobs,
                         const std::optional<std::string>& scheduler, const std::string& python) {
  return shown(released([&] {
    require(jobs.value_or(1) >= 1, "jobs must be 1 or more");
    const SweepRequest space{.base = request_of(json, cache, folder),
                             .file = file,
                             .jobs = jobs,
                             .scheduler = scheduler,
                             .python = python};
    return command == "sweep" ? sweep_command(space) : search_command({space});
  }));
}

std::vector<std::tuple<std::string, std::string, Shape>> inputs_of(const ConvertedModel& model) {
  std::vector<std::tuple<std::string, std::string, Shape>> inputs;
  const Feeds& feeds = model.workload.feeds;
  for (size_t input = 0; input < feeds.size(); ++input)
    inputs.emplace_back(feeds.name(input), dtype_name(feeds.type(input).dtype), feeds.type(input).shape);
  return inputs;
}

/// The keyword, the key and the kind of each option of a command that a request may hold.
std::vector<std::tuple<std::string, std::string, OptionKind>> options_of(const std::string& command) {
  std::vector<std::tuple<std::string, std::string, OptionKind>> options;
  for (const RunOption& option : run_options()) {
    if (option.is_in_files && option.is_of(command))
      options.emplace_back(option.keyword.empty() ? option.key : option.keyword, option.key,
                           option.access.kind);
  }
  return options;
}

void define(nb::module_& module) {
  interrupt_requested = has_signal;

  module.attr("InputError") = nb::exception<InputError>(module, "InputError", PyExc_ValueError);
  module.attr("CheckError") = nb::exception<CheckError>(module, "CheckError", PyExc_RuntimeError);

  nb::class_<ConvertedModel>(module, "Converted")
      .def_prop_ro("name", [](const ConvertedModel& model) { return model.workload.name; })
      .def_prop_ro("notes", [](const ConvertedModel& model) { return model.workload.converted.notes; })
      .def_prop_ro("inputs", inputs_of)
      .def("map", map_converted);
  nb::class_<MappedModel>(module, "Mapped")
      .def("save",
           [](const MappedModel& mapped, const fs::path& folder) {
             return shown(
                 released([&] { return save_program({.folder = folder}, mapped.program, mapped.notes); }));
           })
      .def("simulate", simulate_mapped);

  nb::enum_<OptionKind>(module, "Kind")
      .value("FLAG", OptionKind::kFlag)
      .value("WORD", OptionKind::kWord)
      .value("WORDS", OptionKind::kWords)
      .value("SHAPES", OptionKind::kShapes)
      .value("FILE", OptionKind::kFile)
      .value("ARRAY", OptionKind::kArray)
      .value("ARRAYS", OptionKind::kArrays)
      .value("CHIP", OptionKind::kChip)
      .value("SETTINGS", OptionKind::kSettings);

  module.def("options", options_of);
  module.def("convert", convert_model);
  module.def("load", [](const fs::path& folder) {
    return released([&] { return MappedModel{load_program(folder).program, {}}; });
  });
  module.def("run", run_model);
  module.def("explore", explore_file, nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg().none(),
             nb::arg().none(), nb::arg());
}

}  // namespace

}  // namespace tilecast

NB_MODULE(_core, module) { tilecast::define(module); }  // NOLINT: the macro is nanobind's
