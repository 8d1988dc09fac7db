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

// On NEON, xsimd's own division is an estimate, and would differ from the other targets in the last bits.
inline Floats divide(Floats a, Floats b) { return a.data / b.data; }

template <class Batch>
std::size_t padded(std::size_t count) {
    return (count + Batch::size - 1) / Batch::size * Batch::size;
}

}  // namespace fastfruit::FASTFRUIT_TARGET
