// The gray-patch paper's Eq. 3 and its cone. Its quaternion product reduces to a projection onto the plane at
// right angles to the grey axis, where a colour's direction is its hue.
#pragma once

#include "core/vector/nearest_patch.hpp"

namespace fastfruit::FASTFRUIT_TARGET {

constexpr float kDarkness = 40;  // added to a pixel's brightness, so that noise in the dark has no saturation

inline void gray_cone(Image<const uint8_t> bgr, const HueCone& cone, Image<uint8_t> strength, Image<uint8_t> allied) {
    const std::size_t stride = padded<Floats>(bgr.width);
    std::vector<float> planes(3 * stride);
    std::vector<int32_t> results(2 * stride);
    const float cosine = std::cos(cone.hue), sine = std::sin(cone.hue), ramp = 256 / cone.floor;
    const float narrow = 1 / std::tan(cone.half_angle), wide = std::cos(cone.allied_half_angle);
    for (int y = 0; y < bgr.height; ++y) {
        split_channels<3>(bgr.row(y), bgr.width, 3, stride, planes.data());
        for (std::size_t x = 0; x < stride; x += Floats::size) {
            const auto load = [&](int channel) { return Floats::load_unaligned(&planes[channel * stride + x]); };
            const Floats blue = load(0), green = load(1), red = load(2);
            const Floats u = red - (green + blue) * 0.5f, v = (green - blue) * 0.8660254f;
            const Floats along = u * cosine + v * sine, across = v * cosine - u * sine;
            const Floats brightness = xsimd::max(red, xsimd::max(green, blue)) + kDarkness;
            const Floats inside = divide(along - xsimd::abs(across) * narrow, brightness);
            xsimd::to_int(xsimd::clip(inside * ramp - 128.f, Floats(0.f), Floats(255.f))).store_unaligned(&results[x]);
            const Floats chroma = square_root(u * u + v * v);
            const auto near = (along > chroma * wide) | (chroma < brightness * (0.5f * cone.floor));
            (xsimd::bitwise_cast<int32_t>(xsimd::bitwise_cast(near)) & Ints(1)).store_unaligned(&results[stride + x]);
        }
        std::copy_n(results.data(), bgr.width, strength.row(y));
        std::copy_n(results.data() + stride, bgr.width, allied.row(y));
    }
}

}  // namespace fastfruit::FASTFRUIT_TARGET
