// sRGB to CIELAB under D65. The rough-edge paper's Eq. 1 leaves out the linearisation and misprints 0.357580.
#pragma once

#include <array>
#include <cmath>

#include "core/vector/batch.hpp"

namespace fastfruit::FASTFRUIT_TARGET {

inline const std::array<float, 256>& linear_light() {
    static const auto table = [] {
        std::array<float, 256> values;
        for (int i = 0; i < 256; ++i)
            values[i] = float(i <= 10 ? i / 255.0 / 12.92 : std::pow((i / 255.0 + 0.055) / 1.055, 2.4));
        return values;
    }();
    return table;
}

inline void linearize(const uint8_t* bgr, int count, float* blue, float* green, float* red) {
    const float* linear = linear_light().data();
    for (int i = 0; i < count; ++i, bgr += 3)
        blue[i] = linear[bgr[0]], green[i] = linear[bgr[1]], red[i] = linear[bgr[2]];
}

// CIELAB's cube root with its linear toe. Newton's steps on the inverse root need no division.
inline Floats lab_curve(Floats t) {
    const Floats x = xsimd::max(t, Floats(0.008856f));
    const Floats bits = xsimd::to_float(xsimd::bitwise_cast<int32_t>(x));
    Floats inverse = xsimd::bitwise_cast<float>(xsimd::to_int(Floats(float(0x54a21d2a)) - bits * (1.f / 3)));
    const Floats third = x * (1.f / 3);
    for (int step = 0; step < 3; ++step) inverse *= Floats(4.f / 3) - third * inverse * (inverse * inverse);
    return xsimd::select(t > Floats(0.008856f), x * inverse * inverse, t * 7.787f + 16.f / 116);
}

struct Lab {
    Floats l, a, b;
};

inline Lab to_lab(Floats blue, Floats green, Floats red) {
    const Floats x = lab_curve((red * 0.412453f + green * 0.357580f + blue * 0.180423f) * (1 / 0.950456f));
    const Floats y = lab_curve(red * 0.212671f + green * 0.715160f + blue * 0.072169f);
    const Floats z = lab_curve((red * 0.019334f + green * 0.119193f + blue * 0.950227f) * (1 / 1.088754f));
    return {y * 116.f - 16.f, (x - y) * 500.f, (y - z) * 200.f};
}

}  // namespace fastfruit::FASTFRUIT_TARGET
