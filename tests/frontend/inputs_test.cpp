#include <stb_image_write.h>

#include "frontend/feeds.hpp"
#include "frontend/npy.hpp"
#include "tests/support/support.hpp"

namespace tilecast::test {
namespace {

using namespace std::string_literals;

std::string npy(const std::string& dictionary, const std::string& data) {
  return "\x93NUMPY\1\0"s + static_cast<char>(dictionary.size()) + '\0' + dictionary + data;
}

/// 0 is a dynamic dimension.
DeclaredInput declared(const std::string& name, const Shape& shape, DType dtype = DType::kFloat32) {
  std::vector<DeclaredInput::Dimension> dimensions;
  for (const int64_t size : shape) dimensions.push_back({size == 0 ? std::nullopt : std::optional(size), ""});
  return {name, dtype, dimensions};
}

TEST(Npy, ReadsBigEndianFortranOrder) {
  const Tensor array = parse_npy(
      npy("{'descr': '>i2', 'fortran_order': True, 'shape': (2, 3), }", "\0\1\0\4\0\2\0\5\0\3\1\0"s));
  EXPECT_EQ(array.shape(), (Shape{2, 3}));
  EXPECT_THAT(array.to<int32_t>(), ElementsAre(1, 2, 3, 4, 5, 256));
}

TEST(Npy, NamesWhatIsWrong) {
  EXPECT_THAT(
      refusal([] { parse_npy(npy("{'descr': '<f4', 'fortran_order': False, 'shape': (2,)}", "1234")); }),
      HasSubstr("cut off"));
  EXPECT_THAT(refusal([] { parse_npy(npy("{'descr': '|O', 'fortran_order': False, 'shape': ()}", "")); }),
              HasSubstr("'|O'"));
}

TEST(Feeds, TakeFramesAlongTheFirstAxisAndRepeatThem) {
  const Scratch scratch;
  const std::string file =
      scratch.write("x.npy", Tensor::from<int32_t>(DType::kUint8, {3, 2}, {1, 2, 3, 4, 5, 6}));
  const Feeds feeds({declared("x", {0, 0})}, {{file}});
  EXPECT_EQ(feeds.frames(), 3);
  EXPECT_EQ(feeds.frame(4)[0], floats({1, 2}, {3, 4}));
  EXPECT_EQ(Feeds({declared("x", {0, 0})}, {{file}, {"3x2"}}).frames(), 1);
  EXPECT_THAT(refusal([&] {
                Feeds({declared("x", {2, 2})}, {{file}});
              }),
              HasSubstr("has shape 3x2, but input 'x' takes 2x2"));
}

TEST(Feeds, GuessNothing) {
  const Scratch scratch;
  const std::string file = scratch.write("x.npy", floats({1}, {0.5}));
  const std::string nan = scratch.write("nan.npy", floats({1}, {NAN}));
  EXPECT_THAT(refusal([] { Feeds({declared("x", {0, 3, 0})}, {}); }), HasSubstr("--shape x="));
  EXPECT_THAT(refusal([] {
                Feeds({declared("x", {1, 3})}, {{}, {"x=1x4"}});
              }),
              HasSubstr("only its dynamic dimensions"));
  EXPECT_THAT(refusal([&] { Feeds({declared("x", {1})}, {{"y=" + file}}); }), HasSubstr("no input 'y'"));
  EXPECT_THAT(refusal([&] {
                Feeds({declared("x", {1}), declared("y", {1})}, {{file}}).require_all_or_none();
              }),
              HasSubstr("--input y="));
  EXPECT_THAT(refusal([&] { Feeds({declared("x", {1}, DType::kUint8)}, {{file}}).frame(0); }),
              HasSubstr("uint8"));
  EXPECT_THAT(refusal([&] { Feeds({declared("x", {1})}, {{nan}}).frame(0, true); }), HasSubstr("NaN"));
}

TEST(Feeds, LayAnImageOutAsTheModelWantsIt) {
  const Scratch scratch;
  const std::vector<uint8_t> pixels = {255, 0, 51, 0, 255, 102};
  const std::string png = scratch / "two.png";
  ASSERT_NE(stbi_write_png(png.c_str(), 2, 1, 3, pixels.data(), 6), 0);
  EXPECT_THAT(
      Feeds({declared("x", {0, 3, 0, 0})}, {{png}, {}, {0.5, 0, 0}, {0.5, 1, 0.2}}).frame(0)[0].to<float>(),
      testing::Pointwise(testing::FloatEq(), {1, -1, 0, 1, 1, 2}));
  EXPECT_THAT(Feeds({declared("x", {1, 0, 2, 3}, DType::kUint8)}, {{png}}).frame(0)[0].to<int32_t>(),
              ElementsAre(255, 0, 51, 0, 255, 102));
  EXPECT_THAT(Feeds({declared("x", {1, 3, 8, 8})}, {{png}}).notes(),
              ElementsAre(HasSubstr("stretched from 2x1 to 8x8")));
  const std::string jpeg = scratch / "two.jpg";
  ASSERT_NE(stbi_write_jpg(jpeg.c_str(), 2, 1, 3, pixels.data(), 90), 0);
  EXPECT_EQ(Feeds({declared("x", {1, 3, 0, 0})}, {{jpeg}}).type(0).shape, (Shape{1, 3, 1, 2}));
  const std::string cut = scratch.write("cut.jpg", contents(jpeg).substr(0, contents(jpeg).size() - 6));
  EXPECT_THAT(refusal([&] { Feeds({declared("x", {1, 3, 0, 0})}, {{cut}}); }), HasSubstr("cut off"));
}

}  // namespace
}  // namespace tilecast::test
