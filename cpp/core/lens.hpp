// OpenCV's lens model, for single numbers and for vectors of them.
#pragma once

#if defined(_MSC_VER)
#define FASTFRUIT_ALWAYS_INLINE __forceinline
#else
#define FASTFRUIT_ALWAYS_INLINE [[gnu::always_inline]] inline
#endif

namespace fastfruit {

struct Projection {
    float fx, fy, cx, cy;
    float k1, k2, p1, p2, k3, k4, k5, k6;
    float max_radius2;  // of x/z and y/z: further out, the polynomial may fold back into the image

    bool distorts() const { return k1 || k2 || p1 || p2 || k3 || k4 || k5 || k6; }
};

// Bends the ray (x, y, 1) in place. Always inlined, so that no instruction set's copy is linked into another's code.
template <class T, class Divide>
FASTFRUIT_ALWAYS_INLINE void distort(const Projection& lens, T& x, T& y, Divide divide) {
    const T r2 = x * x + y * y, cross = 2.f * x * y;
    const T radial = divide(1.f + r2 * (lens.k1 + r2 * (lens.k2 + r2 * lens.k3)),
                            1.f + r2 * (lens.k4 + r2 * (lens.k5 + r2 * lens.k6)));
    x = x * radial + lens.p1 * cross + lens.p2 * (r2 + 2.f * x * x);
    y = y * radial + lens.p2 * cross + lens.p1 * (r2 + 2.f * y * y);
}

}  // namespace fastfruit
