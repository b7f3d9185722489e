#include "arch/load.hpp"

#include "arch/keys.hpp"
#include "tests/support/support.hpp"

namespace tilecast::test {
namespace {

std::vector<KeyValue> values_of(const Arch& arch) {
  std::vector<KeyValue> values;
  for (const Key& key : arch_keys()) values.push_back(key.access.get(arch));
  return values;
}

TEST(Arch, ReadsTheSameHoweverItWasSaved) {
  const Arch clean =
      parse_arch("mesh: {width: 4, height: 2}\ntile:\n  requant: fixed\nmapping:\n  slice_align: true\n");
  EXPECT_EQ(clean.mesh.height, 2);
  EXPECT_EQ(clean.tile.requant, Requant::kFixed);
  for (const char* text : {
           "\xEF\xBB\xBFmesh: {width: 4, height: 2}\r\ntile:\r\n  requant: FIXED\r\nmapping:\r\n  "
           "slice_align: True\r\n",
           "---\nmesh: {width: '4', height: 2.0}\ntile.requant: \"Fixed \"\nmapping: {slice_align: "
           "yes}\nnoc:\n...\n",
           R"({"mesh": "4x2", "tile": {"requant": "fixed"}, "mapping": {"slice_align": true}})",
           "mesh:\n  <<: {width: 9, height: 2}\n  width: 4\ntile.requant: fixed\nmapping.slice_align: on",
       }) {
    EXPECT_EQ(values_of(parse_arch(text)), values_of(clean)) << text;
  }
}

TEST(Arch, NamesThePlaceAndTheCause) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"noc:\n  link_bit: 64\n", "line 2: unknown key 'noc.link_bit'; did you mean 'noc.link_bits'?"},
      {"vcs: 2\n", "did you mean 'noc.vcs'?"},
      {"noc: {vcs: 0}", "noc.vcs is '0', but must be a whole number from 1 to 32"},
      {"noc: {vcs: 2.5}", "noc.vcs is '2.5'"},
      {"clock_mhz: .nan", "clock_mhz is '.nan'"},
      {"noc:\n  vcs: 2\n  vcs: 3\n", "line 3: noc.vcs is repeated"},
      {"noc: {vcs: 2}\nnoc.vcs: 3\n", "line 2: noc.vcs is repeated from line 1"},
      {"noc:\n  vcs:\n", "noc.vcs has no value"},
      {"noc: 4", "noc is a section"},
      {"mesh: {width: 257}", "from 1 to 256"},
      {"noc: {vcs: [", "not valid YAML"},
      {"name: a\n---\nname: b\n", "more than one YAML document"},
      {"# nothing\n", "empty"},
      {"&a {<<: *a}", "'<<'"},
      {std::string("n\0a\0", 4), "UTF-8"},
      {std::string(5000, '['), "not valid YAML"},
  };
  for (const auto& one : cases) EXPECT_THAT(refusal([&] { parse_arch(one.first); }), HasSubstr(one.second));
}

TEST(Arch, TakesSettingsOverAFile) {
  Arch arch = load_arch("baseline");
  apply_setting(arch, "mesh=auto");
  apply_setting(arch, "tile.crossbar={rows: 9, cols: 3}");
  apply_setting(arch, "mapping.host_operators=Softmax, /fc/Gemm");
  EXPECT_FALSE(arch.mesh.width);
  EXPECT_EQ(arch.tile.cols, 3);
  EXPECT_EQ(arch.tile.buffer_kib, 256);
  EXPECT_THAT(arch.mapping.host_operators, ElementsAre("Softmax", "/fc/Gemm"));
  EXPECT_THAT(refusal([&] { apply_setting(arch, "noc.vcs"); }), HasSubstr("KEY=VALUE"));
}

TEST(Arch, HasTheFilesInConfigsBuiltIn) {
  for (const std::string name : {"baseline", "small", "large", "isaac", "hermes"}) {
    EXPECT_EQ(values_of(load_arch(name)), values_of(load_arch(source_path("configs/" + name + ".yaml"))));
  }
}

}  // namespace
}  // namespace tilecast::test
