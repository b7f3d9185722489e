#include "driver/commands.hpp"
#include "report/html/plot.hpp"
#include "report/short_names.hpp"
#include "report/text/dot.hpp"
#include "report/text/table.hpp"
#include "tests/support/support.hpp"

namespace tilecast::test {
namespace {

TEST(Reports, KeepNamesAsText) {
  Graph graph;
  graph.nodes = {{"a\"]; b [label=<\\N&lt;>", "Relu"}};
  EXPECT_THAT(graph_dot(graph), HasSubstr(R"(label="a\"]; b [label=<\\N&amp;lt;>\nRelu\n"];)"));
  EXPECT_THAT(plot_svg({"<script>&"}), HasSubstr(">&lt;script&gt;&amp;<"));
}

TEST(Reports, AlignColumnsByCharacters) {
  Table table({"name", ">n"});
  table.add({"gr\u00f6\u00dfe", "10"});
  EXPECT_EQ(table.text(), "name    n\ngr\u00f6\u00dfe  10\n");
}

TEST(Manual, HasTheTablesThatTheCodeGives) {
  EXPECT_THAT(contents(source_path("docs/chip.md")), HasSubstr(keys_table()))
      << "paste in `tilecast list keys`";
  EXPECT_THAT(contents(source_path("docs/operators.md")), HasSubstr(operators_table()))
      << "paste in `tilecast list operators`";
}

TEST(ShortNames, KeepWhatTellsThemApart) {
  EXPECT_THAT(short_names({"/a/a.1/Conv", "/b/Conv"}, 20), ElementsAre("/a/a.1/Conv", "/b/Conv"));
  EXPECT_THAT(
      short_names({"/features/features.1/conv/conv.0/Conv", "/features/features.2/conv/conv.0/Conv"}, 24),
      ElementsAre("features.1/conv.0/Conv", "features.2/conv.0/Conv"));
  EXPECT_THAT(short_names({"model.layers.3.attention.query", "model.layers.4.attention.query",
                           "model.layers.4.attention.key"},
                          16),
              ElementsAre("~layers.3.~query", "~layers.4.~query", "~layers.4.~key"));
  EXPECT_THAT(short_names({"net/b.1/query/Op", "net/b.1/key/Op", "net/b.2/query/Op", "net/b.2/key/Op"}, 4),
              ElementsAre("~b.1/query/~", "~b.1/key/~", "~b.2/query/~", "~b.2/key/~"));
  EXPECT_THAT(short_names({"/one/x", "one/x"}, 3), ElementsAre("/~x", "~x"));
}

}  // namespace
}  // namespace tilecast::test
