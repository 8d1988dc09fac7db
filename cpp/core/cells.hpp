// A coarse copy of a frame, in which its colour and its depth can be compared.
#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "core/image.hpp"

namespace fastfruit {

constexpr float kTypicalNearness = 64, kFarNearness = 20;

// Calls `visit(x, y, pixel)` with the pixel in the middle of each cell.
template <int Channels, class T, class Visit>
void for_each_cell(Image<const T> image, int width, int height, Visit visit) {
    std::vector<int> columns(width);
    for (int x = 0; x < width; ++x) columns[x] = Channels * int((2 * x + 1) * int64_t(image.width) / (2 * width));
    for (int y = 0; y < height; ++y) {
        const T* row = image.row(int((2 * y + 1) * int64_t(image.height) / (2 * height)));
        for (int x = 0; x < width; ++x) visit(x, y, row + columns[x]);
    }
}

// The square root of the brightness, so that edges in the shade count too.
inline void root_gray_cells(Image<const uint8_t> bgr, Image<uint8_t> out) {
    uint8_t roots[256];
    for (int level = 0; level < 256; ++level) roots[level] = uint8_t(std::sqrt(255.f * level));
    for_each_cell<3>(bgr, out.width, out.height, [&](int x, int y, const uint8_t* pixel) {
        out.row(y)[x] = roots[(29 * pixel[0] + 150 * pixel[1] + 77 * pixel[2] + 128) >> 8];
    });
}

// Inverse depth, scaled by its median. A hole counts as far, since most are sky or a shadow beside an edge.
// Returns false if there is too little depth.
template <class T>
bool nearness_cells(Image<const T> depth, Image<uint8_t> out) {
    std::vector<float> cells(std::size_t(out.width) * out.height), known;
    for_each_cell<1>(depth, out.width, out.height, [&](int x, int y, const T* z) { cells[y * out.width + x] = *z; });
    for (int y = 0; y < out.height; y += 4)
        for (int x = 0; x < out.width; x += 4)
            if (const float z = cells[y * out.width + x]; is_depth(z)) known.push_back(z);
    if (known.size() < 20) return false;
    std::nth_element(known.begin(), known.begin() + known.size() / 2, known.end());
    const float scale = kTypicalNearness * known[known.size() / 2];
    for (int y = 0, width = out.width; y < out.height; ++y) {
        const float* z = &cells[y * width];
        uint8_t* row = out.row(y);
        for (int x = 0; x < width; ++x) {
            const float nearness = scale / (z[x] > 0 ? z[x] : INFINITY) + 0.5f;
            row[x] = uint8_t(std::min(std::max(kFarNearness, nearness), 255.f));
        }
    }
    return true;
}

}  // namespace fastfruit
