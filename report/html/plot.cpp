#include "report/html/plot.hpp"

#include <fmt/core.h>

#include <array>
#include <cmath>

#include "report/escape.hpp"
#include "support/text.hpp"

namespace tilecast {
namespace {

constexpr double kLeft = 64;
constexpr double kTop = 40;
constexpr double kWidth = 556;
constexpr double kHeight = 310;

std::string text_at(double x, double y, std::string_view anchor, const std::string& words,
                    std::string_view more = "") {
  return fmt::format("<text x='{:.1f}' y='{:.1f}' text-anchor='{}'{}>{}</text>\n", x, y, anchor, more,
                     markup_text(words));
}

/// Ticks at 1, 2 or 5 times a power of ten, from zero to at least `most`.
struct PlotAxis {
  double step;
  int ticks;

  explicit PlotAxis(double most) : step(std::pow(10, std::floor(std::log10(most / 8)))) {
    for (const double factor : {2.0, 2.5, 2.0}) step *= most / step > 8 ? factor : 1;
    ticks = static_cast<int>(std::ceil(most / step - 1e-9));
  }
  double share(double value) const { return value / (step * ticks); }
};

}  // namespace

std::string plot_svg(const Plot& plot) {
  double right = 1e-12;
  for (const Plot::Series& series : plot.series) {
    for (const auto& point : series.points) right = std::max(right, point.first);
  }
  const PlotAxis across(right);
  const PlotAxis up(plot.top);
  std::string svg =
      "<svg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 640 400' font-family='sans-serif' "
      "font-size='13'>\n<rect width='640' height='400' fill='white'/>\n";
  svg += fmt::format("<clipPath id='area'><rect x='{}' y='{}' width='{}' height='{}'/></clipPath>\n",
                     kLeft - 4, kTop, kWidth + 8, kHeight);
  for (int tick = 0; tick <= across.ticks; ++tick) {
    const double x = kLeft + kWidth * tick / across.ticks;
    svg += fmt::format("<path d='M{:.1f} {}v{}' stroke='#ddd'/>", x, kTop, kHeight) +
           text_at(x, kTop + kHeight + 18, "middle", fmt::format("{:g}", tick * across.step));
  }
  for (int tick = 0; tick <= up.ticks; ++tick) {
    const double y = kTop + kHeight - kHeight * tick / up.ticks;
    svg += fmt::format("<path d='M{} {:.1f}h{}' stroke='#ddd'/>", kLeft, y, kWidth) +
           text_at(kLeft - 8, y + 4, "end", fmt::format("{:g}", tick * up.step));
  }
  // Two of Okabe and Ito's colours, which stay apart under colour blindness.
  constexpr std::array kStrokes = {"stroke='#0072b2'", "stroke='#d55e00' stroke-dasharray='6 4'"};
  for (size_t index = 0; index < plot.series.size(); ++index) {
    const double key = kTop + 20 * static_cast<double>(index + 1);
    std::string line;
    std::string marks;
    for (const auto& [rate, value] : plot.series[index].points) {
      const double x = kLeft + kWidth * across.share(rate);
      const double y = kTop + kHeight * (1 - std::min(up.share(value), 100.0));
      line += fmt::format("{:.1f},{:.1f} ", x, y);
      marks += fmt::format("<circle cx='{:.1f}' cy='{:.1f}' r='2' stroke-dasharray='none'/>", x, y);
    }
    svg += fmt::format(
        "<g fill='none' stroke-width='2' {} clip-path='url(#area)'><polyline points='{}'/>{}<path d='M{} "
        "{}h30'/></g>\n",
        kStrokes[index % kStrokes.size()], line, marks, kLeft + 12, key);
    svg += text_at(kLeft + 50, key + 4, "start", plot.series[index].name);
  }
  return svg + text_at(kLeft + kWidth / 2, 24, "middle", plot.title) +
         text_at(kLeft + kWidth / 2, 390, "middle", plot.x_label) +
         text_at(-kTop - kHeight / 2, 18, "middle", plot.y_label, " transform='rotate(-90)'") + "</svg>\n";
}

}  // namespace tilecast
