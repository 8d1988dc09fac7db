// Each depth pixel is thrown to one place in a z-buffer. A minimum filter then gives it its footprint, so that a far
// surface cannot show between the pixels of a near one.
#pragma once

#include "core/vector/batch.hpp"

namespace fastfruit::FASTFRUIT_TARGET {

// The buffer holds depth − 1 − 2¹⁵ as a signed number: a hole is then the largest, and SSE2 has a signed minimum.
constexpr int16_t kHole = INT16_MAX;

// For one row: where each pixel lands in the buffer, and its value. A pixel that is lost lands on a spare cell.
inline void aim_row(const int32_t* depths, const float* xs, const float* ys, std::size_t count, const Reprojection& how,
                    int width, int height, int32_t* cells, int32_t* values) {
    const Projection lens = how.color;
    float m[12];
    std::copy_n(how.color_from_depth, 12, m);
    const bool distorts = lens.distorts();
    const float shift = 0.5f * how.footprint;
    for (std::size_t i = 0; i < count; i += Floats::size) {
        const Floats measured = xsimd::to_float(Ints::load_unaligned(depths + i)), depth = measured + how.offset;
        const Floats rx = Floats::load_unaligned(xs + i), ry = Floats::load_unaligned(ys + i);
        const Floats z = depth * (m[8] * rx + m[9] * ry + m[10]) + m[11], nearness = divide(Floats(1.f), z);
        Floats x = (depth * (m[0] * rx + m[1] * ry + m[2]) + m[3]) * nearness;
        Floats y = (depth * (m[4] * rx + m[5] * ry + m[6]) + m[7]) * nearness;
        auto kept = (measured > 0.f) & (z >= 1.f) & (z < 65535.5f);
        if (distorts) {
            kept = kept & (x * x + y * y < lens.max_radius2);
            distort(lens, x, y, divide);
        }
        const Floats u = x * lens.fx + (lens.cx + shift), v = y * lens.fy + (lens.cy + shift);
        kept = kept & (u >= 0.f) & (v >= 0.f) & (u < float(width)) & (v < float(height));
        // Lost pixels take turns on the spare cells, so that their stores do not wait for each other.
        const Ints column = xsimd::to_int(xsimd::select(kept, u, Floats(float(i & 63))));
        const Ints row = xsimd::to_int(xsimd::select(kept, v, Floats(float(height))));
        (row * width + column).store_unaligned(cells + i);
        (xsimd::to_int(xsimd::select(kept, z, Floats(1.f)) + 0.5f) - 32769).store_unaligned(values + i);
    }
}

inline void register_depth(Image<const uint16_t> depth, const Reprojection& how, Image<uint16_t> out) {
    using Shorts = xsimd::batch<int16_t>;
    const int reach = how.footprint - 1, width = out.width + reach, height = out.height + reach;
    const std::size_t count = padded<Floats>(depth.width);
    static thread_local std::vector<int16_t> z_buffer;  // kept, since fresh pages cost as much as the work
    z_buffer.assign(std::size_t(width) * height + 64 + 2 * Shorts::size, kHole);
    int16_t* nearest = z_buffer.data();

    std::vector<int32_t> depths(count), cells(count), values(count);
    std::vector<float> xs(count), ys(count);
    for (int y = 0; y < depth.height; ++y) {
        std::copy_n(depth.row(y), depth.width, depths.data());
        if (y == 0 || how.ray_xs.height > 1) std::copy_n(how.ray_xs.row(y), depth.width, xs.data());
        if (how.ray_ys.width > 1)
            std::copy_n(how.ray_ys.row(y), depth.width, ys.data());
        else
            std::fill(ys.begin(), ys.end(), *how.ray_ys.row(y));
        aim_row(depths.data(), xs.data(), ys.data(), count, how, width, height, cells.data(), values.data());
        for (int x = 0; x < depth.width; ++x) nearest[cells[x]] = std::min(nearest[cells[x]], int16_t(values[x]));
    }

    std::vector<int16_t> column(padded<Shorts>(width) + Shorts::size + reach), row(padded<Shorts>(out.width));
    for (int y = 0; y < out.height; ++y) {
        const int16_t* first = nearest + std::size_t(y) * width;
        for (int x = 0; x < width; x += Shorts::size) {
            Shorts least = Shorts::load_unaligned(first + x);
            for (int k = 1; k <= reach; ++k)
                least = xsimd::min(least, Shorts::load_unaligned(first + std::size_t(k) * width + x));
            least.store_unaligned(&column[x]);
        }
        for (int x = 0; x < out.width; x += Shorts::size) {
            Shorts least = Shorts::load_unaligned(&column[x]);
            for (int k = 1; k <= reach; ++k) least = xsimd::min(least, Shorts::load_unaligned(&column[x + k]));
            (least - Shorts(kHole)).store_unaligned(&row[x]);
        }
        std::memcpy(out.row(y), row.data(), sizeof(uint16_t) * out.width);
    }
}

}  // namespace fastfruit::FASTFRUIT_TARGET
