// The gray-patch paper's Algorithm 1. The centres are fitted on a fixed sample of the patches, from greedy k-means++.
#pragma once

#include <cmath>
#include <numeric>
#include <random>
#include <type_traits>

#include "core/vector/kmeans.hpp"
#include "core/vector/nearest_patch.hpp"

namespace fastfruit::FASTFRUIT_TARGET {

constexpr std::size_t kSampledPatches = 12000;
constexpr float kSampleSteps = 4000;  // floats become whole numbers up to this
constexpr int kPatchRounds = 30, kSeedTrials = 3;

// One patch from each of many equal stretches of the image.
template <class T>
Planes sample_patches(Image<const T> features, int side, int channels, std::minstd_rand& random) {
    const std::size_t pixels = std::size_t(features.width) * features.height;
    const std::size_t stretch = (pixels + kSampledPatches - 1) / kSampledPatches;
    Planes samples(side * side * channels, pixels / stretch);
    const int reach = side / 2, span = side * channels;
    // A block of patches is gathered first and then turned, so that the writes are not scattered.
    constexpr std::size_t kBlock = 32;
    std::vector<T> block(kBlock * side * span);
    for (std::size_t start = 0; start < samples.count; start += kBlock) {
        const std::size_t count = std::min(kBlock, samples.count - start);
        T* out = block.data();
        for (std::size_t i = start; i < start + count; ++i) {
            const std::size_t at = i * stretch + uint32_t(random()) % uint32_t(stretch);
            const int top = int(at / features.width) - reach, left = int(at % features.width) - reach;
            for (int y = top; y < top + side; ++y, out += span) {
                const T* row = features.row(std::clamp(y, 0, features.height - 1));
                if (span == 9 && left >= 0 && left + side <= features.width) {
                    std::memcpy(out, row + left * channels, 9 * sizeof(T));
                    continue;
                }
                for (int x = 0; x < side; ++x)
                    std::copy_n(row + std::clamp(left + x, 0, features.width - 1) * channels, channels,
                                out + x * channels);
            }
        }
        for (int d = 0, taps = side * span; d < taps; ++d)
            for (std::size_t i = 0; i < count; ++i) samples[d][start + i] = float(block[i * taps + d]);
    }
    return samples;
}

// A sample stands for `origin + step * sample`.
struct Scale {
    double origin = 0, step = 1;
};

inline Scale to_whole_numbers(Planes& samples) {
    float low = samples[0][0], high = low;
    for (int d = 0; d < samples.dimensions; ++d)
        for (std::size_t i = 0; i < samples.count; ++i)
            low = std::min(low, samples[d][i]), high = std::max(high, samples[d][i]);
    const Scale scale{low, high > low ? (double(high) - low) / kSampleSteps : 1};
    for (int d = 0; d < samples.dimensions; ++d)
        for (std::size_t i = 0; i < samples.count; ++i)
            samples[d][i] = float(int((samples[d][i] - scale.origin) / scale.step + 0.5));
    return scale;
}

// The first centre is the mean. Each further one is the best of a few far samples. `spread` is the samples' sd.
inline std::vector<float> seed_patches(const Planes& samples, int clusters, std::minstd_rand& random, float& spread) {
    const int dimensions = samples.dimensions;
    std::vector<float> centers(dimensions), tried(dimensions), nearest2(samples.stride, 1e30f), own2 = nearest2,
                                                                                                best2 = nearest2;
    std::fill(nearest2.begin() + samples.count, nearest2.end(), 0.f);  // the padding
    const std::vector<int32_t> zeros(samples.stride);
    for (int d = 0; d < dimensions; ++d) centers[d] = float(double(sum_of(samples[d], zeros, 0)) / samples.count);
    const auto error_with = [&](const float* center) {
        for (std::size_t i = 0; i < samples.stride; i += kPointGroup * Floats::size) {
            const auto group = distances2(samples, i, center);
            for (std::size_t g = 0, at = i; g < group.size(); ++g, at += Floats::size)
                xsimd::min(group[g], Floats::load_unaligned(&nearest2[at])).store_unaligned(&own2[at]);
        }
        double sums[4] = {};  // apart, so that none waits for another
        for (std::size_t i = 0; i < samples.stride; i += 4)
            for (std::size_t lane = 0; lane < 4; ++lane) sums[lane] += own2[i + lane];
        return sums[0] + sums[1] + sums[2] + sums[3];
    };
    double error = error_with(centers.data());
    nearest2.swap(own2);
    spread = float(std::sqrt(error / samples.count / dimensions));
    while (int(centers.size()) < clusters * dimensions && error > 0) {
        centers.resize(centers.size() + dimensions);
        double least = 1e300;
        for (int trial = 0; trial < kSeedTrials; ++trial) {
            std::size_t i = 0;
            for (double left = error * random() / random.max(); i + 1 < samples.count && left > nearest2[i]; ++i)
                left -= nearest2[i];
            for (int d = 0; d < dimensions; ++d) tried[d] = samples[d][i];
            if (const double own = error_with(tried.data()); own < least) {
                least = own, best2.swap(own2);
                std::copy(tried.begin(), tried.end(), centers.end() - dimensions);
            }
        }
        error = least, nearest2.swap(best2);
    }
    return centers;
}

template <class T>
void patch_kmeans(Image<const T> features, int channels, int clusters, int side, Image<uint8_t> labels) {
    if (features.width == 0 || features.height == 0) return;
    std::minstd_rand random;
    Planes samples = sample_patches(features, side, channels, random);
    const Scale scale = std::is_same_v<T, float> ? to_whole_numbers(samples) : Scale{};
    float spread = 0;
    std::vector<float> centers = seed_patches(samples, clusters, random, spread), sorted;
    const int taps = samples.dimensions, count = int(centers.size()) / taps;
    // Few samples are cheap, and may settle further.
    lloyd<0>(samples, {centers.data(), count, kPatchRounds, 0.01f * spread * samples.count / kSampledPatches});

    for (float& value : centers) value = float(scale.origin + scale.step * value);
    std::vector<std::pair<double, const float*>> by_length;
    for (const float* center = centers.data(); center < centers.data() + centers.size(); center += taps)
        by_length.emplace_back(std::inner_product(center, center + taps, center, 0.0), center);
    std::sort(by_length.begin(), by_length.end());
    for (const auto& entry : by_length) sorted.insert(sorted.end(), entry.second, entry.second + taps);
    nearest_patch(features, {sorted.data(), count, side, channels}, labels);
}

}  // namespace fastfruit::FASTFRUIT_TARGET
