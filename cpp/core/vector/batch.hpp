#pragma once

#include <algorithm>
#include <cstring>
#include <memory>
#include <vector>
#include <xsimd/xsimd.hpp>

#if defined(_MSC_VER)
#include <intrin.h>
#endif

#include "core/dispatch.hpp"

namespace fastfruit::FASTFRUIT_TARGET {

using Bytes = xsimd::batch<uint8_t>;
using Floats = xsimd::batch<float>;
using Ints = xsimd::batch<int32_t>;
using Shorts = xsimd::batch<int16_t>;

template <class T>
using Aligned = std::vector<T, xsimd::aligned_allocator<T, 64>>;

// On NEON, xsimd's own division and root are estimates, and would differ from the other targets in the last bits.
#if XSIMD_WITH_NEON64
inline Floats divide(Floats a, Floats b) { return vdivq_f32(a, b); }
inline Floats square_root(Floats x) { return vsqrtq_f32(x); }
#else
inline Floats divide(Floats a, Floats b) { return a / b; }
inline Floats square_root(Floats x) { return xsimd::sqrt(x); }
#endif

// `bits` is not zero.
inline int lowest_bit(uint64_t bits) {
#if defined(_MSC_VER)
    unsigned long index;
    _BitScanForward64(&index, bits);
    return int(index);
#else
    return __builtin_ctzll(bits);
#endif
}

template <class Batch>
std::size_t padded(std::size_t count) {
    return (count + Batch::size - 1) / Batch::size * Batch::size;
}

}  // namespace fastfruit::FASTFRUIT_TARGET
