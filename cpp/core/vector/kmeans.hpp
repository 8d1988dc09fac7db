// Lloyd's k-means. The values are whole numbers and are summed as integers, so every target gives the same labels.
#pragma once

#include <array>

#include "core/vector/batch.hpp"

namespace fastfruit::FASTFRUIT_TARGET {

constexpr int kPointGroup = 4;  // batches in flight, to hide the latency of the sums

// A plane of `count` values for each dimension, padded to whole groups.
struct Planes {
    Planes(int dimensions, std::size_t count)
        : dimensions(dimensions),
          count(count),
          stride(kPointGroup * padded<Floats>((count + kPointGroup - 1) / kPointGroup)),
          values(dimensions * stride) {}

    float* operator[](int dimension) { return values.data() + dimension * stride; }
    const float* operator[](int dimension) const { return values.data() + dimension * stride; }

    int dimensions;
    std::size_t count, stride;
    Aligned<float> values;
};

// The squared distances from `center` of the kPointGroup batches that start at point `i`.
inline std::array<Floats, kPointGroup> distances2(const Planes& points, std::size_t i, const float* center) {
    std::array<Floats, kPointGroup> sums;
    sums.fill(Floats(0.f));
    for (int d = 0; d < points.dimensions; ++d) {
        for (int g = 0; g < kPointGroup; ++g) {
            const Floats offset = Floats::load_aligned(points[d] + i + g * Floats::size) - center[d];
            sums[g] += offset * offset;
        }
    }
    return sums;
}

// Against the first centre's, the others' squared distances are linear in the point. A fixed number of dimensions
// lets the compiler unroll; 0 takes it from the planes.
template <int Dimensions>
void assign(const Planes& points, const Clusters& clusters, int32_t* labels) {
    const int dimensions = Dimensions ? Dimensions : points.dimensions;
    std::vector<float> weights(clusters.count * dimensions), offsets(clusters.count);
    for (int i = dimensions; i < clusters.count * dimensions; ++i) {
        const float own = clusters.centers[i], first = clusters.centers[i % dimensions];
        weights[i] = first - own;
        offsets[i / dimensions] += (own - first) * (own + first) / 2;
    }
    for (std::size_t i = 0; i < points.stride; i += kPointGroup * Floats::size) {
        std::array<Floats, kPointGroup> least, excess;
        std::array<Ints, kPointGroup> label;
        least.fill(Floats(0.f)), label.fill(Ints(0));
        for (int k = 1; k < clusters.count; ++k) {
            excess.fill(Floats(offsets[k]));
            for (int d = 0; d < dimensions; ++d)
                for (int g = 0; g < kPointGroup; ++g)
                    excess[g] += Floats::load_aligned(points[d] + i + g * Floats::size) * weights[k * dimensions + d];
            for (int g = 0; g < kPointGroup; ++g) {
                label[g] = xsimd::select(xsimd::batch_bool_cast<int32_t>(excess[g] < least[g]), Ints(k), label[g]);
                least[g] = xsimd::min(excess[g], least[g]);
            }
        }
        for (int g = 0; g < kPointGroup; ++g) label[g].store_unaligned(labels + i + g * Floats::size);
    }
    std::fill(labels + points.count, labels + points.stride, -1);
}

// The sum of a plane's values over the points with this label.
inline int64_t sum_of(const float* plane, const std::vector<int32_t>& labels, int label) {
    constexpr std::size_t block = 1 << 16;  // few enough points for 32-bit sums
    int64_t total = 0;
    for (std::size_t start = 0; start < labels.size(); start += block) {
        Ints sum(0);
        for (std::size_t i = start; i < std::min(start + block, labels.size()); i += Floats::size)
            sum += xsimd::to_int(Floats::load_aligned(plane + i)) &
                   xsimd::bitwise_cast(Ints::load_unaligned(&labels[i]) == Ints(label));
        total += xsimd::reduce_add(sum);
    }
    return total;
}

// Returns each point's label, followed by padding. After the first round, only the points that move are summed.
template <int Dimensions>
std::vector<int32_t> lloyd(const Planes& points, const Clusters& clusters) {
    const int dimensions = points.dimensions;
    std::vector<int32_t> labels(points.stride), before(points.stride);
    std::vector<int64_t> sums(clusters.count * dimensions), members(clusters.count);
    bool moved = true;
    for (int round = 0; moved && round < clusters.rounds; ++round) {
        labels.swap(before);
        assign<Dimensions>(points, clusters, labels.data());
        for (int k = 0; round == 0 && k < clusters.count; ++k) {
            members[k] = std::count(labels.begin(), labels.end(), k);
            for (int d = 0; d < dimensions; ++d) sums[k * dimensions + d] = sum_of(points[d], labels, k);
        }
        for (std::size_t start = 0; round > 0 && start < points.stride; start += Ints::size) {
            const auto differs = Ints::load_unaligned(&labels[start]) != Ints::load_unaligned(&before[start]);
            for (uint64_t bits = differs.mask(); bits; bits &= bits - 1) {
                const std::size_t i = start + lowest_bit(bits);
                const int to = labels[i], from = before[i];
                ++members[to], --members[from];
                for (int d = 0; d < dimensions; ++d) {
                    const int value = int(points[d][i]);
                    sums[to * dimensions + d] += value, sums[from * dimensions + d] -= value;
                }
            }
        }
        moved = false;
        for (int i = 0; i < clusters.count * dimensions; ++i) {
            if (members[i / dimensions] == 0) continue;
            const float mean = float(double(sums[i]) / double(members[i / dimensions]));
            moved |= std::abs(mean - clusters.centers[i]) > clusters.settled;
            clusters.centers[i] = mean;
        }
    }
    return labels;
}

}  // namespace fastfruit::FASTFRUIT_TARGET
