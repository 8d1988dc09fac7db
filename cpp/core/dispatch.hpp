// The vector kernels, behind one table for each instruction set.
#pragma once

#include <vector>

#include "core/image.hpp"

namespace fastfruit {

// Rough-set approximations of a mask under a square operator.
enum class Approximation { lower, upper, boundary };

constexpr int kMaxClusters = 8;

struct Kernels {
    const char* name;

    // Nonzero is inside; `out` gets 0 or 1. The operator's side is odd, and sees only pixels in the picture.
    void (*approximate)(Image<const uint8_t> mask, int size, Approximation which, Image<uint8_t> out);

    // Clusters BGR pixels by CIELAB (a, b) into contiguous `labels`, and writes each cluster's (a, b).
    void (*lab_kmeans)(Image<const uint8_t> bgr, int clusters, uint8_t* labels, Point* centers);

    // Sets `out` to 1 where the bilinear `logits` are positive. Pixel (x, y) reads them at origin + step·(x, y).
    void (*paint_mask)(Image<const float> logits, Point origin, float step, Image<uint8_t> out);
};

// The targets that this processor runs, the fastest last.
std::vector<const Kernels*> supported_kernels();

// The fastest target, or the one named by FASTFRUIT_SIMD. Throws std::invalid_argument if that one cannot run.
const Kernels& kernels();

}  // namespace fastfruit
