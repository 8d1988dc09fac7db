// From fitted circles to outlines and visible masks. Each mask is appended to `pixels`, and its tight box returned.
#pragma once

#include "core/circles.hpp"

namespace fastfruit {

// The outline follows the edge of `inside` where that lies near circle `index`, and the circle elsewhere.
// The mask takes the `allied` pixels within it.
Box outline_region(Image<const uint8_t> inside, Image<const uint8_t> allied, const std::vector<Circle>& circles,
                   int index, Point* outline, std::vector<uint8_t>& pixels);

// The outline is the circle, stretched by perspective. The mask leaves out what stands in front of its sphere, or far
// behind.
Box outline_bump(Image<const float> depth, float top, Lens lens, const std::vector<Circle>& circles, int index,
                 Point* outline, std::vector<uint8_t>& pixels);

}  // namespace fastfruit
