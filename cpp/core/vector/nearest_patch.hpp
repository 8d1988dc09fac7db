// The gray-patch paper's Eq. 9: each pixel takes the centre nearest to the patch around it. Against the first
// centre, the others' squared distances are linear in the patch, so the search is a few convolutions.
#pragma once

#include "core/vector/batch.hpp"

namespace fastfruit::FASTFRUIT_TARGET {

// A fixed channel count lets the compiler shuffle whole batches; 0 takes it from the argument.
template <int Channels, class T>
void split_channels(const T* __restrict pixels, int width, int any_channels, std::size_t stride,
                    float* __restrict planes) {
    const int channels = Channels ? Channels : any_channels;
    for (int x = 0; x < width; ++x)
        for (int c = 0; c < channels; ++c) planes[c * stride + x] = float(pixels[x * channels + c]);
}

template <class T>
void nearest_patch(Image<const T> features, const Patches& centers, Image<uint8_t> labels) {
    const int width = features.width, height = features.height, channels = centers.channels, side = centers.side;
    if (width == 0) return;
    constexpr int kGroup = 4;  // batches in flight, to hide the latency of the sums
    const int reach = side / 2, taps = side * side * channels;
    const std::size_t span = width + kGroup * Floats::size, stride = span + 2 * reach;

    std::vector<float> weights(std::size_t(centers.count) * taps), offsets(centers.count);
    for (int k = 1; k < centers.count; ++k) {
        for (int i = 0; i < taps; ++i) {
            const float own = centers.values[k * taps + i], first = centers.values[i];
            weights[k * taps + i] = first - own;
            offsets[k] += (own - first) * (own + first) / 2;
        }
    }

    std::vector<float> ring(side * channels * stride);
    const auto planes = [&](int y) { return &ring[std::clamp(y, 0, height - 1) % side * channels * stride]; };
    const auto split = channels == 3   ? split_channels<3, T>
                       : channels == 1 ? split_channels<1, T>
                                       : split_channels<0, T>;
    std::vector<const float*> sources(taps);
    std::vector<int32_t> nearest(span);
    for (int y = 0, ready = 0; y < height; ++y) {
        for (; ready <= std::min(y + reach, height - 1); ++ready) {
            split(features.row(ready), width, channels, stride, planes(ready) + reach);
            for (int c = 0; c < channels; ++c) {
                float* row = planes(ready) + c * stride;
                std::fill_n(row, reach, row[reach]);
                std::fill_n(row + reach + width, reach, row[reach + width - 1]);
            }
        }
        for (int i = 0; i < taps; ++i)
            sources[i] = planes(y - reach + i / channels / side) + i % channels * stride + i / channels % side;
        for (int x = 0; x < width; x += kGroup * Floats::size) {
            Floats least[kGroup];
            Ints label[kGroup];
            for (int g = 0; g < kGroup; ++g) least[g] = Floats(0.f), label[g] = Ints(0);
            for (int k = 1; k < centers.count; ++k) {
                Floats excess[kGroup];
                for (Floats& sum : excess) sum = Floats(offsets[k]);
                for (int i = 0; i < taps; ++i) {
                    const Floats weight(weights[k * taps + i]);
                    for (int g = 0; g < kGroup; ++g)
                        excess[g] += weight * Floats::load_unaligned(sources[i] + x + g * Floats::size);
                }
                for (int g = 0; g < kGroup; ++g) {
                    label[g] = xsimd::select(xsimd::batch_bool_cast<int32_t>(excess[g] < least[g]), Ints(k), label[g]);
                    least[g] = xsimd::min(excess[g], least[g]);
                }
            }
            for (int g = 0; g < kGroup; ++g) label[g].store_unaligned(&nearest[x + g * Floats::size]);
        }
        std::copy_n(nearest.data(), width, labels.row(y));
    }
}

}  // namespace fastfruit::FASTFRUIT_TARGET
