// The scene renderer.
#include "core/render.hpp"
#include "bindings/arrays.hpp"

namespace fastfruit::bindings {
namespace {

void require_indices(const Dense<int32_t>& indices, int32_t least, py::ssize_t count, const char* message) {
    const auto valid = [=](int32_t index) { return index >= least && index < count; };
    require(std::all_of(indices.data(), indices.data() + indices.size(), valid), message);
}

py::tuple rasterize_faces(const Dense<float>& points, const Dense<int32_t>& faces, int width, int height) {
    const Projected* projected = rows<Projected>(points, any, "points");
    const Face* corners = rows<Face>(faces, any, "faces");
    require_indices(faces, 0, points.shape(0), "a face names a missing point");
    Dense<int32_t> face_at({height, width});
    Dense<float> nearness({height, width});
    {
        py::gil_scoped_release release;
        rasterize(projected, corners, int(faces.shape(0)), writable(face_at), writable(nearness));
    }
    return py::make_tuple(face_at, nearness);
}

Dense<float> shade_faces(const Dense<int32_t>& face_at, const Dense<float>& points, const Dense<float>& vertices,
                         const Dense<int32_t>& faces, const Dense<int32_t>& material_of_face,
                         const Dense<float>& materials, const Dense<float>& textures, const Dense<float>& lighting,
                         py::array_t<float, 0> shadow) {
    require_shape(face_at, {any, any}, "face_at");
    require_shape(textures, {any, any, any, 3}, "textures");
    require(textures.shape(1) == textures.shape(2) && textures.shape(1) >= 2, "textures must be square");
    const Surfaces surfaces{rows<Projected>(points, any, "points"),
                            rows<Vertex>(vertices, points.shape(0), "vertices"),
                            rows<Face>(faces, material_of_face.size(), "faces"),
                            material_of_face.data(),
                            rows<Material>(materials, textures.shape(0), "materials"),
                            textures.data(),
                            int(textures.shape(1))};
    require_shape(lighting, {4, 3}, "lighting");
    require_indices(face_at, -1, faces.shape(0), "a pixel names a missing face");
    require_indices(faces, 0, points.shape(0), "a face names a missing point");
    require_indices(material_of_face, 0, materials.shape(0), "a face names a missing material");
    const auto shadow_map = borrow(shadow, 1, "shadow");
    const int height = int(face_at.shape(0)), width = int(face_at.shape(1));
    Dense<float> bgra({height, width, 4});
    py::gil_scoped_release release;
    shade(surfaces, *reinterpret_cast<const Lighting*>(lighting.data()), shadow_map,
          {face_at.data(), width, height, width}, writable(bgra));
    return bgra;
}

}  // namespace

void add_render(py::module_& module) {
    module.def("rasterize", rasterize_faces);
    module.def("shade", shade_faces);
}

}  // namespace fastfruit::bindings
