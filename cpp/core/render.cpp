#include "core/render.hpp"

#include <Eigen/Core>
#include <algorithm>
#include <cmath>

namespace fastfruit {
namespace {

constexpr float kShadowBiasM = 0.008f;  // keeps a surface from shadowing itself
constexpr int kVertexFloats = sizeof(Vertex) / sizeof(float);

float twice_area(const Projected& a, const Projected& b, float x, float y) {
    return (a.x - x) * (b.y - y) - (a.y - y) * (b.x - x);
}

Vertex interpolate(const Surfaces& surfaces, const Face& face, float x, float y) {
    const Projected &a = surfaces.points[face.corner[0]], &b = surfaces.points[face.corner[1]],
                    &c = surfaces.points[face.corner[2]];
    const float weights[3] = {twice_area(b, c, x, y) * a.nearness, twice_area(c, a, x, y) * b.nearness,
                              twice_area(a, b, x, y) * c.nearness};
    const float scale = 1 / (weights[0] + weights[1] + weights[2]);
    Vertex mixed{};
    auto* out = reinterpret_cast<float*>(&mixed);
    for (int k = 0; k < 3; ++k) {
        const auto* in = reinterpret_cast<const float*>(surfaces.vertices + face.corner[k]);
        for (int i = 0; i < kVertexFloats; ++i) out[i] += weights[k] * scale * in[i];
    }
    return mixed;
}

void sample_texture(const float* texture, int size, const float* uv, float* bgr) {
    const float u = (uv[0] - std::floor(uv[0])) * (size - 1), v = (uv[1] - std::floor(uv[1])) * (size - 1);
    const int x = std::clamp(int(u), 0, size - 2), y = std::clamp(int(v), 0, size - 2);
    const float fx = u - x, fy = v - y;
    const float *top = texture + 3 * (y * size + x), *bottom = top + 3 * size;
    for (int i = 0; i < 3; ++i)
        bgr[i] = (top[i] * (1 - fx) + top[i + 3] * fx) * (1 - fy) + (bottom[i] * (1 - fx) + bottom[i + 3] * fx) * fy;
}

// A 3×3 tent of shadow tests, which gives a leaf's shadow a soft edge.
float sunlit_share(Image<const float> shadow, const Projected& p) {
    if (!(p.x >= 1 && p.y >= 1 && p.x < shadow.width - 2 && p.y < shadow.height - 2)) return 1;
    const int x = int(p.x + 0.5f), y = int(p.y + 0.5f);
    const float fx = p.x - x, fy = p.y - y;
    const float wx[3] = {0.5f - fx, 1, 0.5f + fx}, wy[3] = {0.5f - fy, 1, 0.5f + fy};
    float lit = 0;
    for (int j = 0; j < 3; ++j)
        for (int i = 0; i < 3; ++i)
            lit += wx[i] * wy[j] * float(shadow.row(y + j - 1)[x + i - 1] < p.nearness + kShadowBiasM);
    return lit / 4;
}

void light_pixel(Vertex v, const float* albedo, const Material& material, const Lighting& lighting, float lit,
                 float* bgra) {
    using Vector = Eigen::Vector3f;
    const Vector sight = Vector(v.position).normalized(), to_sun(lighting.to_sun);
    Vector normal = Vector(v.normal).normalized();
    if (normal.dot(sight) > 0) normal = -normal;
    const float facing = normal.dot(to_sun);
    const float direct = lit * (facing > 0 ? facing : -facing * material.translucency);
    const float ambient = 0.62f + 0.38f * normal.dot(Vector(lighting.up));
    // Schlick's rational stand-in for a power, squared to shorten its tail.
    const float aligned = std::clamp(normal.dot((to_sun - sight).normalized()), 0.f, 1.f);
    const float lobe = aligned / (material.shininess * (1 - aligned) + aligned);
    const float glint = facing > 0 ? lit * material.gloss * lobe * lobe : 0;
    const float grazing = 1 + normal.dot(sight);
    const float sheen = material.gloss * ambient * (0.03f + 0.35f * grazing * grazing * grazing);
    for (int i = 0; i < 3; ++i)
        bgra[i] = albedo[i] * v.tint[i] * (direct * lighting.sun[i] + ambient * lighting.sky[i]) +
                  glint * lighting.sun[i] + sheen * lighting.sky[i];
    bgra[3] = 1;
}

}  // namespace

void rasterize(const Projected* points, const Face* faces, int face_count, Image<int32_t> face_at,
               Image<float> nearness) {
    for (int y = 0; y < face_at.height; ++y) {
        std::fill_n(face_at.row(y), face_at.width, -1);
        std::fill_n(nearness.row(y), face_at.width, 0.f);
    }
    for (int f = 0; f < face_count; ++f) {
        const Projected a = points[faces[f].corner[0]], b = points[faces[f].corner[1]], c = points[faces[f].corner[2]];
        if (!(a.nearness > 0 && b.nearness > 0 && c.nearness > 0)) continue;
        const float left = std::max(std::min({a.x, b.x, c.x}), 0.f), top = std::max(std::min({a.y, b.y, c.y}), 0.f);
        const float right = std::min(std::max({a.x, b.x, c.x}), face_at.width - 1.f);
        const float bottom = std::min(std::max({a.y, b.y, c.y}), face_at.height - 1.f);
        const float area = twice_area(a, b, c.x, c.y);
        if (!(left <= right && top <= bottom && std::abs(area) > 1e-9f)) continue;
        const float scale = 1 / area;
        const int x0 = int(std::ceil(left)), x1 = int(right);
        for (int y = int(std::ceil(top)); y <= int(bottom); ++y) {
            float* front = nearness.row(y);
            int32_t* owner = face_at.row(y);
            for (int x = x0; x <= x1; ++x) {
                const float wa = twice_area(b, c, x, y) * scale, wb = twice_area(c, a, x, y) * scale,
                            wc = twice_area(a, b, x, y) * scale;
                const float here = wa * a.nearness + wb * b.nearness + wc * c.nearness;
                const bool wins = (wa >= 0) & (wb >= 0) & (wc >= 0) & (here > front[x]);
                front[x] = wins ? here : front[x];
                owner[x] = wins ? f : owner[x];
            }
        }
    }
}

void shade(const Surfaces& surfaces, const Lighting& lighting, Image<const float> shadow, Image<const int32_t> face_at,
           Image<float> bgra) {
    const int size = surfaces.texture_size;
    for (int y = 0; y < face_at.height; ++y) {
        for (int x = 0; x < face_at.width; ++x) {
            float* pixel = bgra.row(y) + 4 * x;
            const int face = face_at.row(y)[x];
            if (face < 0) {
                std::fill_n(pixel, 4, 0.f);
                continue;
            }
            const Vertex v = interpolate(surfaces, surfaces.faces[face], x, y);
            const int material = surfaces.material_of_face[face];
            float albedo[3];
            sample_texture(surfaces.textures + std::size_t(material) * size * size * 3, size, v.uv, albedo);
            light_pixel(v, albedo, surfaces.materials[material], lighting, sunlit_share(shadow, v.from_sun), pixel);
        }
    }
}

}  // namespace fastfruit
