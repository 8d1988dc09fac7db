#include "core/dispatch.hpp"

#include <cstdlib>
#include <stdexcept>
#include <string>
#include <xsimd/xsimd.hpp>

namespace fastfruit {

#if defined(__aarch64__) || defined(_M_ARM64)
namespace neon {
extern const Kernels table;
}

std::vector<const Kernels*> supported_kernels() { return {&neon::table}; }
#else
namespace sse2 {
extern const Kernels table;
}
namespace avx2 {
extern const Kernels table;
}

std::vector<const Kernels*> supported_kernels() {
    if (xsimd::available_architectures().avx2) return {&sse2::table, &avx2::table};
    return {&sse2::table};
}
#endif

namespace {

const Kernels& choose() {
    const auto supported = supported_kernels();
    const char* forced = std::getenv("FASTFRUIT_SIMD");
    if (!forced || !*forced) return *supported.back();
    std::string names;
    for (const Kernels* target : supported) {
        if (std::string(forced) == target->name) return *target;
        names += std::string(names.empty() ? "" : ", ") + target->name;
    }
    throw std::invalid_argument("FASTFRUIT_SIMD=" + std::string(forced) + " does not run here; use one of: " + names);
}

}  // namespace

const Kernels& kernels() {
    static const Kernels& chosen = choose();
    return chosen;
}

}  // namespace fastfruit
