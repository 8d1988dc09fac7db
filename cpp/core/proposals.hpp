// From the detector's maps to boxes.
#pragma once

#include <vector>

#include "core/image.hpp"

namespace fastfruit {

// Along pixel edges.
struct Corners {
    float x0, y0, x1, y1;
};

// Planes of width×height cells: logits, of which any may pass; and dx, dy, log width and log height, in cells.
struct DetectorMaps {
    const float *logits, *boxes;
    int classes, width, height;
};

struct Wanted {
    float min_score;
    float least, most;  // of a box's longer side
    Point extent;       // its middle lies left of and above this
};

// Appends each wanted cell's box, and its index in a plane. `cell` is a cell's width and height in pixels.
void propose(const DetectorMaps& maps, Point cell, const Wanted& wanted, std::vector<Corners>& boxes,
             std::vector<int32_t>& indices);

// Up to `limit` indices, best first, without the boxes that overlap a better one by more than `iou`.
// OpenCV's NMSBoxes does the same, but takes twice as long from Python.
std::vector<int> distinct_boxes(const Corners* boxes, const float* scores, int count, float iou, std::size_t limit);

}  // namespace fastfruit
