// The vector kernels, behind one table for each instruction set.
#pragma once

#include <vector>

#include "core/image.hpp"
#include "core/lens.hpp"

namespace fastfruit {

// Rough-set approximations of a mask under a square operator.
enum class Approximation { lower, upper, boundary };

constexpr int kMaxClusters = 8;
constexpr int kMaxSegments = 30000;  // with the grid's rounding, their numbers still fit in 16 bits

// `count` square patches, each side×side×channels.
struct Patches {
    const float* values;
    int count, side, channels;
};

// Lloyd's rounds move the `centers`, a row for each cluster, until none moves by more than `settled` along any axis.
struct Clusters {
    float* centers;
    int count, rounds;
    float settled;
};

// Angles are in radians about the grey axis, from red; `floor` is a saturation.
struct HueCone {
    float hue, half_angle, allied_half_angle, floor;
};

// How a depth image maps into a colour image. Lengths are in the depth's own steps.
struct Reprojection {
    // x/z and y/z of each depth pixel. For a pinhole, the first may be one row and the second one column.
    Image<const float> ray_xs, ray_ys;
    float color_from_depth[12];  // three rows of four
    float offset;                // added to each depth
    Projection color;
    int footprint;  // the side of the square of colour pixels that a depth pixel covers
};

struct Kernels {
    const char* name;

    // Nonzero is inside; `out` gets 0 or 1. The operator's side is odd, and sees only pixels in the picture.
    void (*approximate)(Image<const uint8_t> mask, int size, Approximation which, Image<uint8_t> out);

    // Clusters BGR pixels by CIELAB (a, b) into contiguous `labels`, and writes each cluster's (a, b).
    void (*lab_kmeans)(Image<const uint8_t> bgr, int clusters, uint8_t* labels, Point* centers);

    // Sets `out` to 1 where the bilinear `logits` are positive. Pixel (x, y) reads them at origin + step·(x, y).
    void (*paint_mask)(Image<const float> logits, Point origin, float step, Image<uint8_t> out);

    // Positive at the middle of a bump. Neighbours `jump` or more apart in depth, and holes, are not compared.
    void (*vorticity)(Image<const float> depth, float jump, Image<float> curl);

    // Numbers connected superpixels from 0, and returns their count.
    int (*slic)(Image<const uint8_t> bgr, int segments, float compactness, Image<int32_t> labels);

    // Clusters the square patches about the pixels. The image's border repeats outwards.
    void (*byte_patch_kmeans)(Image<const uint8_t> features, int channels, int clusters, int side, Image<uint8_t> out);
    void (*float_patch_kmeans)(Image<const float> features, int channels, int clusters, int side, Image<uint8_t> out);

    // `strength` is 128 on the side of the cone, whose tip lies at its floor. `allied` is 1 for hues near it, and for
    // greys.
    void (*gray_cone)(Image<const uint8_t> bgr, const HueCone& cone, Image<uint8_t> strength, Image<uint8_t> allied);

    // The same, with three channels in place of the strength: each colour's part at right angles to the grey axis,
    // about 128. It is 128 outside the cone, and has half its greatest length at the saturation `floor`.
    void (*cone_colors)(Image<const uint8_t> bgr, const HueCone& cone, Image<uint8_t> colors, Image<uint8_t> allied);

    // Writes the nearest surface's z in the colour camera's frame, and 0 where no depth pixel lands.
    void (*register_depth)(Image<const uint16_t> depth, const Reprojection& how, Image<uint16_t> out);

    // The Sobel gradient at twice its angle, so that its sign is lost, as two contiguous planes. It has half its full
    // length at `half_at`; for 0, at one more than the mean contrast. Returns that contrast: the gradient's L1 norm.
    float (*edge_field)(Image<const uint8_t> gray, float half_at, float* cosines, float* sines);
};

// The targets that this processor runs, the fastest last.
std::vector<const Kernels*> supported_kernels();

// The fastest target, or the one named by FASTFRUIT_SIMD. Throws std::invalid_argument if that one cannot run.
const Kernels& kernels();

}  // namespace fastfruit
