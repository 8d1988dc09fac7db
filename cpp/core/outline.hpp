// From the outliner network's logits to contours and full-resolution masks.
#pragma once

#include <vector>

#include "core/circles.hpp"

namespace fastfruit {

// A square crop of the image: its cell (i, j) is centred on pixel origin + step·(i, j).
struct Window {
    Point origin;
    float step;
};

// One byte for each pixel of `box`, row by row; nonzero is the fruit.
struct Mask {
    Box box;
    const uint8_t* pixels;

    bool covers(int x, int y) const {
        return x >= box.x0 && y >= box.y0 && x < box.x1 && y < box.y1 &&
               pixels[std::size_t(y - box.y0) * box.width() + (x - box.x0)];
    }
};

// Writes a fruit's whole outline of `kRays` points, appends its visible mask to `pixels`, and returns that mask's
// tight box, which may be empty. A fruit that is not `round` may be long and bent.
Box outline_fruit(Image<const uint8_t> bgr, Image<const float> visible, Image<const float> whole, Window window,
                  bool round, Point* outline, std::vector<uint8_t>& pixels);

// The pixels of an image that lie inside an outline of `kRays` points: in each row of `box`, from `starts` to `ends`.
struct Spans {
    Spans(const Point* outline, int width, int height);

    Box box;
    std::vector<int> starts, ends;  // columns of the box
};

// Crops the mask at the end of `pixels` from its `loose` box to its tight one.
Box tighten_last_mask(Box loose, std::vector<uint8_t>& pixels);

// Clears `keep` for each mask that shares more than `share` of the smaller one with an earlier, kept mask.
void suppress_duplicates(const std::vector<Mask>& masks, float share, bool* keep);

std::size_t count_pixels(const Mask& mask);

}  // namespace fastfruit
