// K-means on (a, b), with colours rounded to 1/8 unit.
#pragma once

#include "core/vector/kmeans.hpp"
#include "core/vector/lab.hpp"

namespace fastfruit::FASTFRUIT_TARGET {

constexpr float kChromaSteps = 8;
constexpr int kKmeansRounds = 12;

inline Planes to_chroma(Image<const uint8_t> bgr) {
    Planes chroma(2, std::size_t(bgr.width) * bgr.height);
    std::vector<float> red(chroma.stride);
    float *blue = chroma[0], *green = chroma[1];
    for (std::size_t y = 0, i = 0; i < chroma.count; ++y, i += bgr.width)
        linearize(bgr.row(int(y)), bgr.width, &blue[i], &green[i], &red[i]);
    for (std::size_t i = 0; i < chroma.stride; i += Floats::size) {
        const Lab lab = to_lab(Floats::load_unaligned(&blue[i]), Floats::load_unaligned(&green[i]),
                               Floats::load_unaligned(&red[i]));
        xsimd::to_float(xsimd::nearbyint_as_int(lab.a * kChromaSteps)).store_unaligned(&blue[i]);
        xsimd::to_float(xsimd::nearbyint_as_int(lab.b * kChromaSteps)).store_unaligned(&green[i]);
    }
    return chroma;
}

// Spreads the first centres along the colours' main axis, one standard deviation to each side.
inline void seed_centers(const Planes& chroma, int clusters, Point* centers) {
    int64_t a = 0, b = 0, aa = 0, ab = 0, bb = 0;
    for (std::size_t i = 0; i < chroma.count; ++i) {
        const int32_t u = int32_t(chroma[0][i]), v = int32_t(chroma[1][i]);
        a += u, b += v, aa += u * u, ab += u * v, bb += v * v;
    }
    const double n = double(chroma.count), mean_a = a / n, mean_b = b / n;
    const double var_a = aa / n - mean_a * mean_a, var_b = bb / n - mean_b * mean_b, cov = ab / n - mean_a * mean_b;
    const double angle = 0.5 * std::atan2(2 * cov, var_a - var_b);
    const double spread = std::sqrt(std::max(0.0, (var_a + var_b) / 2 + std::hypot((var_a - var_b) / 2, cov)));
    for (int k = 0; k < clusters; ++k) {
        const double offset = clusters > 1 ? spread * (2.0 * k / (clusters - 1) - 1) : 0;
        centers[k] = {float(mean_a + offset * std::cos(angle)), float(mean_b + offset * std::sin(angle))};
    }
}

inline void lab_kmeans(Image<const uint8_t> bgr, int clusters, uint8_t* labels, Point* centers) {
    std::fill_n(centers, clusters, Point{0, 0});
    if (bgr.width == 0 || bgr.height == 0) return;
    const Planes chroma = to_chroma(bgr);
    seed_centers(chroma, clusters, centers);
    const auto assigned = lloyd<2>(chroma, {reinterpret_cast<float*>(centers), clusters, kKmeansRounds, 1});
    std::copy_n(assigned.data(), chroma.count, labels);
    for (int k = 0; k < clusters; ++k) centers[k] = {centers[k].x / kChromaSteps, centers[k].y / kChromaSteps};
}

}  // namespace fastfruit::FASTFRUIT_TARGET
