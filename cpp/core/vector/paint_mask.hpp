// Thresholding after the interpolation puts a mask's edge between the network's cells.
#pragma once

#include "core/vector/batch.hpp"

namespace fastfruit::FASTFRUIT_TARGET {

inline void paint_mask(Image<const float> logits, Point origin, float step, Image<uint8_t> out) {
    if (out.width == 0 || out.height == 0) return;
    struct Tap {
        int cell;
        float share;  // of the next cell
    };
    const auto tap = [](float position, int cells) {
        const float inside = std::min(std::max(position, 0.f), cells - 1.f);
        const int cell = std::min(int(inside), cells - 2);
        return Tap{cell, inside - cell};
    };
    const auto row_tap = [&](int y) { return tap(origin.y + step * y, logits.height); };

    // Stretch the rows of cells that are needed; each row of pixels is then a blend of two of them.
    const int first = row_tap(0).cell, rows = row_tap(out.height - 1).cell + 2 - first;
    const std::size_t width = padded<Floats>(out.width);
    std::vector<float> stretched(width * rows);
    for (int x = 0; x < out.width; ++x) {
        const auto [cell, share] = tap(origin.x + step * x, logits.width);
        for (int r = 0; r < rows; ++r) {
            const float* pair = logits.row(first + r) + cell;
            stretched[r * width + x] = pair[0] + share * (pair[1] - pair[0]);
        }
    }
    std::vector<int32_t> inside(width);
    for (int y = 0; y < out.height; ++y) {
        const auto [cell, share] = row_tap(y);
        const float* above = &stretched[(cell - first) * width];
        for (std::size_t x = 0; x < width; x += Floats::size) {
            const Floats top = Floats::load_unaligned(above + x), bottom = Floats::load_unaligned(above + width + x);
            const auto positive = xsimd::batch_bool_cast<int32_t>(top + (bottom - top) * share > Floats(0.f));
            (xsimd::bitwise_cast(positive) & Ints(1)).store_unaligned(&inside[x]);
        }
        std::copy_n(inside.data(), out.width, out.row(y));
    }
}

}  // namespace fastfruit::FASTFRUIT_TARGET
