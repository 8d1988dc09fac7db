// The outliner's input. OpenCV's warp costs three times as much at this size, most of it before the first pixel.
#pragma once

#include "core/outline.hpp"

namespace fastfruit {

// Samples a window bilinearly into `size`×`size` BGRA pixels, black outside the picture. Alpha is 0.
void take_crop(Image<const uint8_t> bgr, Window window, int size, uint32_t* bgra);

}  // namespace fastfruit
