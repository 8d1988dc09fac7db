#pragma once

#include <algorithm>
#include <cstring>
#include <memory>
#include <vector>
#include <xsimd/xsimd.hpp>

#include "core/dispatch.hpp"

namespace fastfruit::FASTFRUIT_TARGET {

using Bytes = xsimd::batch<uint8_t>;
using Floats = xsimd::batch<float>;
using Ints = xsimd::batch<int32_t>;

template <class Batch>
std::size_t padded(std::size_t count) {
    return (count + Batch::size - 1) / Batch::size * Batch::size;
}

}  // namespace fastfruit::FASTFRUIT_TARGET
