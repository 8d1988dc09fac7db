// Connected regions of a label image, held as runs along its rows.
#pragma once

#include <vector>

#include "core/image.hpp"

namespace fastfruit {

struct LabColor {
    int l, a, b;
};

struct Run {
    int32_t start, end, label;
};

// The runs cover every row from end to end. `first_of_row` has one more entry than there are rows.
struct Runs {
    std::vector<Run> runs;
    std::vector<int32_t> first_of_row;
};

// Numbers the 4-connected regions from 0, and returns their count. Those under `min_pixels` join the neighbour of
// their first run whose label's colour is nearest.
int label_regions(const Runs& runs, const std::vector<LabColor>& colors, std::size_t min_pixels, Image<int32_t> labels);

// Each label's mean B, G and R, then its pixel count. Labels outside 0 to count − 1 are left out.
void mean_colors(Image<const uint8_t> bgr, Image<const int32_t> labels, int count, float* means);

}  // namespace fastfruit
