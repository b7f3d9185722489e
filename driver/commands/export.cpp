#include "driver/commands.hpp"
#include "driver/files/earlier_files.hpp"
#include "driver/files/result_folder.hpp"
#include "driver/pipeline.hpp"
#include "driver/stored.hpp"
#include "report/rtl/rtl_export.hpp"
#include "report/rtl/test_vectors.hpp"
#include "report/text/table.hpp"

namespace tilecast {

Printed export_command(const Request& request) {
  StoredProgram stored = load_program(request.source.value_or("out"));
  Program& program = stored.program;
  require(program.no_values_reason.empty(), "{}: has no real weights or scales to export, because {}",
          stored.path.string(), program.no_values_reason);
  require(!request.vector_units.empty() || (request.feeds.inputs.empty() && !request.feeds.frames),
          "--input and --frames are for test vectors; choose a unit with --tile");
  const Feeds feeds = stored.feeds(request.feeds);
  std::vector<std::string> notes;
  if (std::exchange(program.arch.tile.requant, Requant::kFixed) != Requant::kFixed)
    notes.emplace_back(
        "the export is for tile.requant: fixed, which can round differently from this chip's float");
  if (program.arch.has_analog_error()) notes.emplace_back("the export has no analog error");
  program.arch.make_exact();
  for (TileType& type : program.arch.tile_types) type.tile.requant = Requant::kFixed;
  VectorRecorder recorder(program, request.vector_units);
  std::vector<std::filesystem::path> inputs = feeds.paths();
  inputs.push_back(stored.path);
  const std::filesystem::path path = request.folder.value_or(stored.folder() / "export");
  ResultFolder folder(path, inputs);
  write_export(program, folder.sink());
  if (!request.vector_units.empty()) {
    feeds.require_all_or_none();
    for (const std::string& note : feeds.notes()) notes.push_back(note);
    const FrameIo io{[&](int64_t frame) { return feeds.frame(frame, true); },
                     [](int64_t /*frame*/, const Tensors& /*outputs*/) {}};
    run_program(program, feeds.frames(), io, request.progress, &recorder);
    recorder.write(feeds.frames(), folder.sink());
  }
  folder.supersede(earlier_export(path));
  folder.commit();
  return {fmt::format("{}the export is in {}\n", notes_text(notes), path.string())};
}

}  // namespace tilecast
