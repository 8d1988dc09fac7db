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
    std::vector<float> values_;
};

inline void vorticity(Image<const float> depth, float jump, Image<float> curl) {
    const int width = depth.width, height = depth.height;
    if (width == 0) return;
    const float hole = std::numeric_limits<float>::quiet_NaN();
    RowRing raw(width, hole), smooth(width, 0), unit_x(width, 0), unit_y(width, 0), result(width, 0);
    const auto load = [](const float* at) { return Floats::load_unaligned(at); };

    // Calls `use(x, change)` along row y. change(field, dx, dy) is the field's step to that neighbour, or 0
    // across a hole or a jump: holes are NaN, which fails the comparison.
    const auto each_step = [&](int y, auto use) {
        if (y < 0 || y >= height) return;
        const float* z[3] = {raw[y - 1], raw[y], raw[y + 1]};
        for (int x = 0; x < width; x += Floats::size) {
            const Floats here = load(z[1] + x);
            use(x, [&](const float* const* field, int dx, int dy) {
                const auto linked = xsimd::abs(load(z[1 + dy] + x + dx) - here) < Floats(jump);
                return (load(field[1 + dy] + x + dx) - load(field[1] + x)) & xsimd::bitwise_cast(linked);
            });
        }
    };

    for (int y = 0; y < height + 3; ++y) {
        float* row = raw[y];
        if (y < height) std::memcpy(row, depth.row(y), width * sizeof(float));
        if (y >= height) std::fill_n(row, width, hole);
        for (int x = 0; x < width; x += Floats::size)
            xsimd::select(load(row + x) > Floats(0.f), load(row + x), Floats(hole)).store_unaligned(row + x);

        const float* z[3] = {raw[y - 2], raw[y - 1], raw[y]};
        each_step(y - 1, [&, out = smooth[y - 1]](int x, auto change) {
            const Floats pull = (change(z, -1, 0) + change(z, 1, 0)) + (change(z, 0, -1) + change(z, 0, 1));
            (load(z[1] + x) + pull * 0.2f).store_unaligned(out + x);
        });
        const float* s[3] = {smooth[y - 3], smooth[y - 2], smooth[y - 1]};
        each_step(y - 2, [&, out_x = unit_x[y - 2], out_y = unit_y[y - 2]](int x, auto change) {
            const Floats gx = change(s, 1, 0) - change(s, -1, 0), gy = change(s, 0, 1) - change(s, 0, -1);
            const Floats scale = divide(Floats(1.f), square_root(gx * gx + gy * gy + kFlatSlope2));
            (gx * scale).store_unaligned(out_x + x);
            (gy * scale).store_unaligned(out_y + x);
        });
        const float *u[3] = {nullptr, unit_x[y - 3], nullptr}, *v[3] = {unit_y[y - 4], unit_y[y - 3], unit_y[y - 2]};
        each_step(y - 3, [&, out = result[0]](int x, auto change) {
            (((change(u, 1, 0) - change(u, -1, 0)) + (change(v, 0, 1) - change(v, 0, -1))) * 0.5f)
                .store_unaligned(out + x);
        });
        if (y >= 3) std::memcpy(curl.row(y - 3), result[0], width * sizeof(float));
    }
}

}  // namespace fastfruit::FASTFRUIT_TARGET
