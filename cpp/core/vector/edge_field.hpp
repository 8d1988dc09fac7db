// The directions of an image's edges, for comparing two images that have nothing else in common.
#pragma once

#include "core/vector/batch.hpp"

namespace fastfruit::FASTFRUIT_TARGET {

inline float edge_field(Image<const uint8_t> gray, float half_at, float* cosines, float* sines) {
    const int width = gray.width, height = gray.height, lanes = Floats::size;
    if (width < 2 || height < 2) return 0;
    const std::size_t stride = padded<Floats>(width), framed = stride + 2;
    Aligned<float> values(framed * (height + 2)), across(stride * height), down(stride * height);
    for (int y = -1; y <= height; ++y) {  // the border is mirrored, so no edge runs along it
        float* row = values.data() + (y + 1) * framed + 1;
        std::copy_n(gray.row(y < 0 ? 1 : y == height ? height - 2 : y), width, row);
        row[-1] = row[1], row[width] = row[width - 2];
    }
    int64_t total = 0;
    for (int y = 0; y < height; ++y) {
        float *dx = across.data() + y * stride, *dy = down.data() + y * stride;
        Floats sum = 0.f;  // of whole numbers, and so exact on every target
        for (int x = 0; x < width; x += lanes) {
            const auto at = [&](int i, int j) { return Floats::load_unaligned(&values[(y + j) * framed + x + i]); };
            const Floats rising = at(2, 0) - at(0, 2), falling = at(2, 2) - at(0, 0);
            (falling + rising + 2.f * (at(2, 1) - at(0, 1))).store_aligned(dx + x);
            (falling - rising + 2.f * (at(1, 2) - at(1, 0))).store_aligned(dy + x);
        }
        std::fill(dx + width, dx + stride, 0.f), std::fill(dy + width, dy + stride, 0.f);
        for (int x = 0; x < width; x += lanes)
            sum += xsimd::abs(Floats::load_aligned(dx + x)) + xsimd::abs(Floats::load_aligned(dy + x));
        total += int64_t(xsimd::reduce_add(sum));
    }
    const float contrast = float(double(total) / (double(width) * height));
    const float half = half_at > 0 ? half_at : contrast + 1;
    for (int y = 0; y < height; ++y) {
        float *dx = across.data() + y * stride, *dy = down.data() + y * stride;
        for (int x = 0; x < width; x += lanes) {
            const Floats a = Floats::load_aligned(dx + x), b = Floats::load_aligned(dy + x);
            const Floats weight = divide(Floats(1.f), a * a + b * b + half * half);
            ((a * a - b * b) * weight).store_aligned(dx + x);
            (2.f * a * b * weight).store_aligned(dy + x);
        }
        std::copy_n(dx, width, cosines + std::size_t(y) * width);
        std::copy_n(dy, width, sines + std::size_t(y) * width);
    }
    return contrast;
}

}  // namespace fastfruit::FASTFRUIT_TARGET
