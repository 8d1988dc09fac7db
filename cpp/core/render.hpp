// A z-buffer rasteriser and its shader, for the scene renderer.
#pragma once

#include "core/image.hpp"

namespace fastfruit {

// `nearness` is linear across the picture and larger in front: 1/z for a camera. Zero or less is clipped.
struct Projected {
    float x, y, nearness;
};

struct Face {
    int32_t corner[3];
};

// Fills each pixel with its nearest face (-1 for none) and that face's nearness there.
void rasterize(const Projected* points, const Face* faces, int face_count, Image<int32_t> face_at,
               Image<float> nearness);

// Positions and normals are in the camera's frame, colours are linear BGR.
struct Vertex {
    float position[3], normal[3], uv[2], tint[3];
    Projected from_sun;
};

struct Material {
    float gloss, shininess, translucency;
};

struct Surfaces {
    const Projected* points;
    const Vertex* vertices;
    const Face* faces;
    const int32_t* material_of_face;
    const Material* materials;
    const float* textures;  // one square BGR texture for each material
    int texture_size;
};

struct Lighting {
    float to_sun[3], up[3], sun[3], sky[3];
};

// Writes premultiplied linear BGRA. `shadow` is the scene's nearness to the sun, in metres.
void shade(const Surfaces& surfaces, const Lighting& lighting, Image<const float> shadow, Image<const int32_t> face_at,
           Image<float> bgra);

}  // namespace fastfruit
