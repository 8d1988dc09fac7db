// The gray-patch paper's Eq. 9: each pixel takes the centre nearest to the patch around it. Against the first
// centre, the others' squared distances are linear in the patch, so the search is a few convolutions.
#pragma once

#include <cmath>
#include <type_traits>

#include "core/vector/batch.hpp"

namespace fastfruit::FASTFRUIT_TARGET {

// A fixed channel count lets the compiler shuffle whole batches; 0 takes it from the argument.
template <int Channels, class T, class Value>
void split_channels(const T* __restrict pixels, int width, int any_channels, std::size_t stride,
                    Value* __restrict planes) {
    const int channels = Channels ? Channels : any_channels;
    for (int x = 0; x < width; ++x)
        for (int c = 0; c < channels; ++c) planes[c * stride + x] = Value(pixels[x * channels + c]);
}

// For each centre, half of what its squared distance exceeds the first centre's: `offset + weights · patch`.
template <class Value>
struct Excess {
    explicit Excess(const Patches& centers)
        : taps(centers.side * centers.side * centers.channels), weights(centers.count * taps), offsets(centers.count) {
        constexpr bool whole = std::is_integral_v<Value>;
        const float* first = centers.values;
        double largest = 1e-9;  // excess, over all patches of bytes
        for (const float* own = first; whole && own < first + centers.count * taps; own += taps) {
            double sum = 0;
            for (int i = 0; i < taps; ++i)
                sum += std::abs(first[i] - own[i]) * (127.5 + std::abs((first[i] + own[i]) / 2 - 127.5));
            largest = std::max(largest, sum);
        }
        const double scale = whole ? (32767 - 255 * taps) / largest : 1;  // with room for the rounding
        for (int k = 1; k < centers.count; ++k) {
            // Neighbouring pixels are alike, so a weight's rounding error is passed on to the channel's next one. The
            // offset makes the excess exact at the centre itself.
            std::vector<double> owed(centers.channels);
            double offset = 0;
            for (int i = 0; i < taps; ++i) {
                const double own = first[k * taps + i], gap = first[i] - own;
                double& wanted = owed[i % centers.channels] += scale * gap;
                const Value weight = weights[k * taps + i] = Value(whole ? std::round(wanted) : wanted);
                wanted -= weight;
                offset -= scale * gap * gap / 2 + weight * own;
            }
            if constexpr (whole)
                offsets[k] = Value(std::llround(offset));  // may wrap around, as the sums then do
            else
                offsets[k] = Value(offset);
        }
    }

    int taps;
    std::vector<Value> weights, offsets;
};

template <class Value, class T>
void nearest_patch_in(Image<const T> features, const Patches& centers, Image<uint8_t> labels) {
    using Values = xsimd::batch<Value>;
    const int width = features.width, height = features.height, channels = centers.channels, side = centers.side;
    constexpr int kGroup = 4;  // batches in flight, to hide the latency of the sums
    const Excess<Value> terms(centers);
    const int reach = side / 2, taps = terms.taps;
    const std::size_t span = padded<Values>(width) + kGroup * Values::size, stride = span + Values::size * side;

    Aligned<Value> ring(side * channels * stride), nearest(span);
    Aligned<Value> weights;  // each as a whole batch
    for (Value weight : terms.weights) weights.insert(weights.end(), Values::size, weight);
    const auto planes = [&](int y) { return &ring[std::clamp(y, 0, height - 1) % side * channels * stride]; };
    const auto split = channels == 3   ? split_channels<3, T, Value>
                       : channels == 1 ? split_channels<1, T, Value>
                                       : split_channels<0, T, Value>;
    std::vector<const Value*> sources(taps);
    for (int y = 0, ready = 0; y < height; ++y) {
        for (; ready <= std::min(y + reach, height - 1); ++ready) {
            split(features.row(ready), width, channels, stride, planes(ready) + reach);
            for (int c = 0; c < channels; ++c) {
                Value* row = planes(ready) + c * stride;
                std::fill_n(row, reach, row[reach]);
                std::fill_n(row + reach + width, reach, row[reach + width - 1]);
            }
        }
        for (int i = 0; i < taps; ++i)
            sources[i] = planes(y - reach + i / channels / side) + i % channels * stride + i / channels % side;
        for (int x = 0; x < width; x += kGroup * Values::size) {
            Values least[kGroup], label[kGroup];
            for (int g = 0; g < kGroup; ++g) least[g] = label[g] = Values(Value(0));
            for (int k = 1; k < centers.count; ++k) {
                Values excess[kGroup];
                for (Values& sum : excess) sum = Values(terms.offsets[k]);
                for (int i = 0; i < taps; ++i) {
                    const Values weight = Values::load_aligned(&weights[(k * taps + i) * Values::size]);
                    for (int g = 0; g < kGroup; ++g)
                        excess[g] += weight * Values::load_unaligned(sources[i] + x + g * Values::size);
                }
                for (int g = 0; g < kGroup; ++g) {
                    label[g] = xsimd::select(excess[g] < least[g], Values(Value(k)), label[g]);
                    least[g] = xsimd::min(excess[g], least[g]);
                }
            }
            for (int g = 0; g < kGroup; ++g) label[g].store_aligned(&nearest[x + g * Values::size]);
        }
        std::transform(nearest.data(), nearest.data() + width, labels.row(y), [](Value k) { return uint8_t(k); });
    }
}

// Small patches of bytes are weighed in 16 bits, which doubles the lanes.
template <class T>
void nearest_patch(Image<const T> features, const Patches& centers, Image<uint8_t> labels) {
    if constexpr (std::is_same_v<T, uint8_t>)
        if (centers.side * centers.side * centers.channels <= 27)
            return nearest_patch_in<int16_t>(features, centers, labels);
    nearest_patch_in<float>(features, centers, labels);
}

}  // namespace fastfruit::FASTFRUIT_TARGET
