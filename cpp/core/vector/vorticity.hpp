// The depth-peaks paper's Eq. 2 and 3: the curl of the depth gradient turned by 90°, which is that gradient's
// divergence. The gradient is made unit length first; otherwise the curl peaks at a sphere's rim, not its centre.
#pragma once

#include <limits>

#include "core/vector/batch.hpp"

namespace fastfruit::FASTFRUIT_TARGET {

constexpr float kFlatSlope2 = 1e-10f;  // a squared slope in metres a pixel, below which there is no direction

// The last few rows of a stage, with a margin so that every batch can read both its neighbours.
class RowRing {
public:
    RowRing(int width, float fill)
        : stride_(padded<Floats>(width) + 2 * Floats::size), values_(kRows * stride_, fill) {}
    float* operator[](int y) { return values_.data() + ((y + kRows) % kRows) * stride_ + Floats::size; }

private:
    static constexpr int kRows = 8;
    std::size_t stride_;
    Aligned<float> values_;
};

// A row of a field between its neighbours, with the masks of the links to the right and downwards.
struct Linked {
    const float *above, *row, *below, *right, *up, *down;

    // The step to the next pixel, and from the one before; 0 across a hole or a jump.
    Floats ahead_x(int x) const { return (load(row + x + 1) - load(row + x)) & load(right + x); }
    Floats behind_x(int x) const { return (load(row + x) - load(row + x - 1)) & load(right + x - 1); }
    Floats ahead_y(int x) const { return (load(below + x) - load(row + x)) & load(down + x); }
    Floats behind_y(int x) const { return (load(row + x) - load(above + x)) & load(up + x); }

    static Floats load(const float* at) { return Floats::load_unaligned(at); }
};

inline void vorticity(Image<const float> depth, float jump, Image<float> curl) {
    const int width = depth.width, height = depth.height, lanes = Floats::size;
    if (width == 0) return;
    const float hole = std::numeric_limits<float>::quiet_NaN();
    RowRing raw(width, hole), right(width, 0), down(width, 0), smooth(width, 0), unit_x(width, 0), unit_y(width, 0);
    const auto load = Linked::load;
    const auto linked = [&](RowRing& field, int y) {
        return Linked{field[y - 1], field[y], field[y + 1], right[y], down[y - 1], down[y]};
    };
    // Each stage runs a row behind the last. Rows outside the image are holes, and have no links.
    for (int y = 0; y < height + 3; ++y) {
        float* row = raw[y];
        if (y < height) {
            const float* in = depth.row(y);
            for (int x = 0; x < width; ++x) row[x] = in[x] > 0 ? in[x] : hole;
        } else {
            std::fill_n(row, width, hole);
        }

        const Linked z = linked(raw, y - 1);
        float *to_right = right[y - 1], *downwards = down[y - 1], *smoothed = smooth[y - 1];
        for (int x = 0; x < width; x += lanes) {  // a hole is NaN, which fails the comparison
            const Floats here = load(z.row + x);
            xsimd::bitwise_cast(xsimd::abs(load(z.row + x + 1) - here) < Floats(jump)).store_aligned(to_right + x);
            xsimd::bitwise_cast(xsimd::abs(load(z.below + x) - here) < Floats(jump)).store_aligned(downwards + x);
        }
        for (int x = 0; x < width; x += lanes) {
            const Floats pull = (z.ahead_x(x) - z.behind_x(x)) + (z.ahead_y(x) - z.behind_y(x));
            (load(z.row + x) + pull * 0.2f).store_aligned(smoothed + x);
        }

        const Linked s = linked(smooth, y - 2);
        float *out_x = unit_x[y - 2], *out_y = unit_y[y - 2];
        for (int x = 0; x < width; x += lanes) {
            const Floats gx = s.ahead_x(x) + s.behind_x(x), gy = s.ahead_y(x) + s.behind_y(x);
            const Floats scale = divide(Floats(1.f), square_root(gx * gx + gy * gy + kFlatSlope2));
            (gx * scale).store_aligned(out_x + x);
            (gy * scale).store_aligned(out_y + x);
        }

        if (y < 3) continue;
        const Linked u = linked(unit_x, y - 3), v = linked(unit_y, y - 3);
        const auto curl_at = [=](int x) {
            return ((u.ahead_x(x) + u.behind_x(x)) + (v.ahead_y(x) + v.behind_y(x))) * 0.5f;
        };
        float *out = curl.row(y - 3), last[Floats::size];
        int x = 0;
        for (; x + lanes <= width; x += lanes) curl_at(x).store_unaligned(out + x);
        if (x == width) continue;
        curl_at(x).store_unaligned(last);
        std::copy_n(last, width - x, out + x);
    }
}

}  // namespace fastfruit::FASTFRUIT_TARGET
