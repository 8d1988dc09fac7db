// The gray-patch paper's Eq. 3 and its cone. Its quaternion product reduces to a projection onto the plane at
// right angles to the grey axis, where a colour's direction is its hue.
#pragma once

#include "core/vector/nearest_patch.hpp"

namespace fastfruit::FASTFRUIT_TARGET {

constexpr float kDarkness = 40;  // added to a pixel's brightness, so that noise in the dark has no saturation

struct ConeColor {
    Floats blue, green, red, brightness;
    Floats along, across, chroma;  // in the plane, against the cone's axis
};

// `describe(color)` gives a pixel's output bytes in one integer, and `write(y, integers)` stores a row of them.
template <class Describe, class Write>
void each_cone_color(Image<const uint8_t> bgr, HueCone cone, Image<uint8_t> allied, Describe describe, Write write) {
    const std::size_t stride = padded<Floats>(bgr.width);
    Aligned<float> planes(3 * stride);
    Aligned<int32_t> results(2 * stride);
    const float cosine = std::cos(cone.hue), sine = std::sin(cone.hue), wide = std::cos(cone.allied_half_angle);
    const float* in = planes.data();
    int32_t* out = results.data();
    for (int y = 0; y < bgr.height; ++y) {
        split_channels<3>(bgr.row(y), bgr.width, 3, stride, planes.data());
        for (std::size_t x = 0; x < stride; x += Floats::size) {
            const auto load = [=](int channel) { return Floats::load_aligned(in + channel * stride + x); };
            const Floats blue = load(0), green = load(1), red = load(2);
            const Floats u = red - (green + blue) * 0.5f, v = (green - blue) * 0.8660254f;
            const Floats along = u * cosine + v * sine, chroma = square_root(u * u + v * v);
            const Floats brightness = xsimd::max(red, xsimd::max(green, blue)) + kDarkness;
            describe(ConeColor{blue, green, red, brightness, along, v * cosine - u * sine, chroma})
                .store_aligned(out + x);
            const auto near = (along > chroma * wide) | (chroma < brightness * (0.5f * cone.floor));
            (xsimd::bitwise_cast<int32_t>(xsimd::bitwise_cast(near)) & Ints(1)).store_aligned(out + stride + x);
        }
        write(y, out);
        std::copy_n(out + stride, bgr.width, allied.row(y));
    }
}

inline void gray_cone(Image<const uint8_t> bgr, const HueCone& cone, Image<uint8_t> strength, Image<uint8_t> allied) {
    const float ramp = 256 / cone.floor, narrow = 1 / std::tan(cone.half_angle);
    const auto describe = [=](const ConeColor& c) {
        const Floats inside = divide(c.along - xsimd::abs(c.across) * narrow, c.brightness);
        return xsimd::to_int(xsimd::clip(inside * ramp - 128.f, Floats(0.f), Floats(255.f)));
    };
    each_cone_color(bgr, cone, allied, describe,
                    [=](int y, const int32_t* values) { std::copy_n(values, bgr.width, strength.row(y)); });
}

inline void cone_colors(Image<const uint8_t> bgr, const HueCone& cone, Image<uint8_t> colors, Image<uint8_t> allied) {
    constexpr float kGain = 190;  // a channel is at most 2/3 of the chroma from grey, so this fills a byte
    const float narrow = std::cos(cone.half_angle), knee = cone.floor;
    const auto describe = [=](const ConeColor& c) {
        const Floats grey = (c.blue + c.green + c.red) * (1.f / 3);
        const Floats gain =
            divide(Floats(kGain), c.chroma + c.brightness * knee) & xsimd::bitwise_cast(c.along > c.chroma * narrow);
        const auto level = [=](Floats value) { return xsimd::to_int((value - grey) * gain + 128.5f); };
        return level(c.blue) | level(c.green) << 8 | level(c.red) << 16;
    };
    each_cone_color(bgr, cone, allied, describe, [=](int y, const int32_t* values) {
        // Every target is little-endian. A pixel's fourth byte is overwritten by the next pixel.
        uint8_t* row = colors.row(y);
        const int last = bgr.width - 1;
        for (int x = 0; x < last; ++x) std::memcpy(row + 3 * x, values + x, 4);
        if (last >= 0) std::memcpy(row + 3 * last, values + last, 3);
    });
}

}  // namespace fastfruit::FASTFRUIT_TARGET
