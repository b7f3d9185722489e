#pragma once

#include <string>
#include <utility>
#include <vector>

namespace tilecast {

/// Lines over axes that start at zero.
struct Plot {
  struct Series {
    std::string name;
    std::vector<std::pair<double, double>> points;
  };

  std::string title;
  std::string x_label;
  std::string y_label;
  /// Told apart by their dashes as well as their colours.
  std::vector<Series> series;
  /// Lines that rise past this are cut off.
  double top = 1;
};

std::string plot_svg(const Plot& plot);

}  // namespace tilecast
