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

// On NEON, xsimd's own division and root are estimates, and would differ from the other targets in the last bits.
inline Floats divide(Floats a, Floats b) { return a.data / b.data; }

inline Floats square_root(Floats x) {
    for (std::size_t i = 0; i < Floats::size; ++i)
        x.data[i] = __builtin_sqrtf(x.data[i]);  // compiles to one instruction
    return x;
}

template <class Batch>
std::size_t padded(std::size_t count) {
    return (count + Batch::size - 1) / Batch::size * Batch::size;
}

}  // namespace fastfruit::FASTFRUIT_TARGET
