// Lloyd's k-means on (a, b). Colours are rounded to 1/8 unit and summed as integers, so every target
// gives the same labels.
#pragma once

#include "core/vector/lab.hpp"

namespace fastfruit::FASTFRUIT_TARGET {

constexpr float kChromaSteps = 8;
constexpr int kKmeansRounds = 12;

struct Chroma {
    std::vector<float> a, b;  // padded to whole batches
    std::size_t count;
};

inline Chroma to_chroma(Image<const uint8_t> bgr) {
    const std::size_t count = std::size_t(bgr.width) * bgr.height, size = padded<Floats>(count);
    std::vector<float> blue(size), green(size), red(size);
    for (std::size_t y = 0, i = 0; i < count; ++y, i += bgr.width)
        linearize(bgr.row(int(y)), bgr.width, &blue[i], &green[i], &red[i]);
    for (std::size_t i = 0; i < size; i += Floats::size) {
        const Lab lab = to_lab(Floats::load_unaligned(&blue[i]), Floats::load_unaligned(&green[i]),
                               Floats::load_unaligned(&red[i]));
        xsimd::to_float(xsimd::nearbyint_as_int(lab.a * kChromaSteps)).store_unaligned(&blue[i]);
        xsimd::to_float(xsimd::nearbyint_as_int(lab.b * kChromaSteps)).store_unaligned(&green[i]);
    }
    return {std::move(blue), std::move(green), count};
}

// Spreads the first centres along the colours' main axis, one standard deviation to each side.
inline void seed_centers(const Chroma& chroma, int clusters, Point* centers) {
    int64_t a = 0, b = 0, aa = 0, ab = 0, bb = 0;
    for (std::size_t i = 0; i < chroma.count; ++i) {
        const int32_t u = int32_t(chroma.a[i]), v = int32_t(chroma.b[i]);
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

inline Ints nearest_center(Floats a, Floats b, const Point* centers, int clusters) {
    Floats least(1e30f);
    Ints label(0);
    for (int k = 0; k < clusters; ++k) {
        const Floats da = a - centers[k].x, db = b - centers[k].y, distance = da * da + db * db;
        label = xsimd::select(xsimd::batch_bool_cast<int32_t>(distance < least), Ints(k), label);
        least = xsimd::min(distance, least);
    }
    return label;
}

// Assigns every pixel and moves the centres to their means. False once none moves by a rounding step.
inline bool kmeans_round(const Chroma& chroma, int clusters, int32_t* labels, Point* centers) {
    constexpr std::size_t block = 1 << 16;  // few enough pixels for 32-bit sums
    for (std::size_t i = 0; i < chroma.a.size(); i += Floats::size)
        nearest_center(Floats::load_unaligned(&chroma.a[i]), Floats::load_unaligned(&chroma.b[i]), centers, clusters)
            .store_unaligned(labels + i);
    std::fill(labels + chroma.count, labels + chroma.a.size(), -1);
    bool moved = false;
    for (int k = 0; k < clusters; ++k) {
        int64_t sum_a = 0, sum_b = 0, members = 0;
        for (std::size_t start = 0; start < chroma.a.size(); start += block) {
            Ints a(0), b(0), n(0);
            for (std::size_t i = start; i < std::min(start + block, chroma.a.size()); i += Floats::size) {
                const Ints member = xsimd::bitwise_cast(Ints::load_unaligned(labels + i) == Ints(k));
                a += xsimd::to_int(Floats::load_unaligned(&chroma.a[i])) & member;
                b += xsimd::to_int(Floats::load_unaligned(&chroma.b[i])) & member;
                n -= member;
            }
            sum_a += xsimd::reduce_add(a), sum_b += xsimd::reduce_add(b), members += xsimd::reduce_add(n);
        }
        if (members == 0) continue;
        const Point mean{float(double(sum_a) / members), float(double(sum_b) / members)};
        moved |= std::abs(mean.x - centers[k].x) > 1 || std::abs(mean.y - centers[k].y) > 1;
        centers[k] = mean;
    }
    return moved;
}

inline void lab_kmeans(Image<const uint8_t> bgr, int clusters, uint8_t* labels, Point* centers) {
    std::fill_n(centers, clusters, Point{0, 0});
    if (bgr.width == 0 || bgr.height == 0) return;
    const Chroma chroma = to_chroma(bgr);
    seed_centers(chroma, clusters, centers);
    std::vector<int32_t> assigned(chroma.a.size());
    for (int round = 0; round < kKmeansRounds; ++round)
        if (!kmeans_round(chroma, clusters, assigned.data(), centers)) break;
    std::copy_n(assigned.data(), chroma.count, labels);
    for (int k = 0; k < clusters; ++k) centers[k] = {centers[k].x / kChromaSteps, centers[k].y / kChromaSteps};
}

}  // namespace fastfruit::FASTFRUIT_TARGET
