// The colour of a fruit's visible skin.
#pragma once

#include "core/outline.hpp"

namespace fastfruit {

// Means over the skin that is neither in glare nor in deep shade; NaN if there is too little of that.
struct Skin {
    float cosine, sine;  // of the hue
    float blush;         // the fraction that is red
    float chroma;        // from 0 to 1
};

Skin skin_color(Image<const uint8_t> bgr, const Mask& mask);

}  // namespace fastfruit
