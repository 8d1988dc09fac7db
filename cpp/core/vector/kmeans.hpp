// Lloyd's k-means. The values are whole numbers and are summed as integers, so every target gives the same labels.
#pragma once

#include "core/vector/batch.hpp"

namespace fastfruit::FASTFRUIT_TARGET {

// A plane of `count` values for each dimension, padded to whole batches.
struct Planes {
    Planes(int dimensions, std::size_t count)
        : dimensions(dimensions), count(count), stride(padded<Floats>(count)), values(dimensions * stride) {}

    float* operator[](int dimension) { return values.data() + dimension * stride; }
    const float* operator[](int dimension) const { return values.data() + dimension * stride; }

    int dimensions;
    std::size_t count, stride;
    std::vector<float> values;
};

// A fixed number of dimensions lets the compiler unroll; 0 takes it from the planes.
template <int Dimensions>
void assign(const Planes& points, const Clusters& clusters, int32_t* labels) {
    const int dimensions = Dimensions ? Dimensions : points.dimensions;
    for (std::size_t i = 0; i < points.stride; i += Floats::size) {
        Floats least(1e30f);
        Ints label(0);
        for (int k = 0; k < clusters.count; ++k) {
            Floats distance(0.f);
            for (int d = 0; d < dimensions; ++d) {
                const Floats offset = Floats::load_unaligned(points[d] + i) - clusters.centers[k * dimensions + d];
                distance += offset * offset;
            }
            label = xsimd::select(xsimd::batch_bool_cast<int32_t>(distance < least), Ints(k), label);
            least = xsimd::min(distance, least);
        }
        label.store_unaligned(labels + i);
    }
    std::fill(labels + points.count, labels + points.stride, -1);
}

// The sum of `value(i)` over the points with this label.
template <class Value>
int64_t sum_of(const int32_t* labels, std::size_t size, int label, Value value) {
    constexpr std::size_t block = 1 << 16;  // few enough points for 32-bit sums
    int64_t total = 0;
    for (std::size_t start = 0; start < size; start += block) {
        Ints sum(0);
        for (std::size_t i = start; i < std::min(start + block, size); i += Floats::size)
            sum += value(i) & xsimd::bitwise_cast(Ints::load_unaligned(labels + i) == Ints(label));
        total += xsimd::reduce_add(sum);
    }
    return total;
}

// Returns each point's label, followed by padding.
template <int Dimensions>
std::vector<int32_t> lloyd(const Planes& points, const Clusters& clusters) {
    std::vector<int32_t> labels(points.stride);
    bool moved = true;
    for (int round = 0; moved && round < clusters.rounds; ++round) {
        assign<Dimensions>(points, clusters, labels.data());
        moved = false;
        for (int k = 0; k < clusters.count; ++k) {
            const int64_t members = sum_of(labels.data(), points.stride, k, [](std::size_t) { return Ints(1); });
            for (int d = 0; members && d < points.dimensions; ++d) {
                const float* plane = points[d];
                const auto value = [=](std::size_t i) { return xsimd::to_int(Floats::load_unaligned(plane + i)); };
                const float mean = float(double(sum_of(labels.data(), points.stride, k, value)) / members);
                float& center = clusters.centers[k * points.dimensions + d];
                moved |= std::abs(mean - center) > clusters.settled;
                center = mean;
            }
        }
    }
    return labels;
}

inline void kmeans(Image<const float> samples, const Clusters& clusters) {
    Planes points(samples.height, samples.width);
    for (int d = 0; d < samples.height; ++d) std::copy_n(samples.row(d), samples.width, points[d]);
    lloyd<0>(points, clusters);
}

}  // namespace fastfruit::FASTFRUIT_TARGET
