#include "core/skin.hpp"

#include <algorithm>
#include <cmath>

namespace fastfruit {
namespace {

constexpr int kSamples = 14;         // across a mask
constexpr int kLeastSamples = 4;
constexpr int kDarkest = 40;         // grey levels: below, noise and the sky's blue light decide the hue
constexpr float kPalest = 0.15f;     // saturation: below, the light's own colour does
constexpr int kBurnt = 250;          // two channels at this level have lost the hue
constexpr float kOrange = 0.5f;      // between red at 0 and yellow at 1: a hue of 30°

}  // namespace

Skin skin_color(Image<const uint8_t> bgr, const Mask& mask) {
    const Box box = mask.box;
    const int step = 1 + std::max(box.width(), box.height()) / kSamples, rim = 1 + step / 2;
    Skin sum{};
    int count = 0;
    for (int y = box.y0 + step / 2; y < std::min(box.y1, bgr.height); y += step)
        for (int x = box.x0 + step / 2; x < std::min(box.x1, bgr.width); x += step) {
            // At the rim, the background's colour bleeds in.
            if (!(mask.covers(x, y) && mask.covers(x - rim, y) && mask.covers(x + rim, y) && mask.covers(x, y - rim) &&
                  mask.covers(x, y + rim)))
                continue;
            const uint8_t* pixel = bgr.row(y) + 3 * x;
            const int blue = pixel[0], green = pixel[1], red = pixel[2];
            const int most = std::max({blue, green, red}), least = std::min({blue, green, red});
            if (most < kDarkest || most - least < kPalest * most || blue + green + red - most - least >= kBurnt) continue;
            const float across = red - 0.5f * (green + blue), up = 0.8660254f * (green - blue);
            const float scale = 1 / std::sqrt(across * across + up * up);
            sum.cosine += across * scale, sum.sine += up * scale, sum.chroma += (most - least) / 255.f;
            sum.blush += red == most && green - blue < kOrange * (most - least);
            ++count;
        }
    const float share = count >= kLeastSamples ? 1.f / count : NAN;
    return {sum.cosine * share, sum.sine * share, sum.blush * share, sum.chroma * share};
}

}  // namespace fastfruit
