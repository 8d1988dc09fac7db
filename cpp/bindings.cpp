// The boundary with Python: check shapes, borrow the arrays, release the GIL.
#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <algorithm>
#include <climits>
#include <cmath>
#include <string>

#include "core/dispatch.hpp"
#include "core/outline.hpp"
#include "core/render.hpp"
#include "core/sphere.hpp"

namespace py = pybind11;
using namespace fastfruit;

namespace {

// Copied only if it is not contiguous.
template <class T>
using Dense = py::array_t<T, py::array::c_style>;
using Shape = std::vector<py::ssize_t>;
constexpr py::ssize_t any = -1;

void require(bool condition, const char* message) {
    if (!condition) throw py::value_error(message);
}

void require_shape(const py::array& array, const Shape& shape, const char* name) {
    bool fits = array.ndim() == py::ssize_t(shape.size());
    for (std::size_t i = 0; fits && i < shape.size(); ++i)
        fits = shape[i] == any ? array.shape(i) <= INT_MAX / 4 : array.shape(i) == shape[i];
    if (!fits) throw py::value_error(std::string(name) + " has the wrong shape");
}

// An array whose rows are the struct `Row`.
template <class Row, class T>
const Row* rows(const Dense<T>& array, py::ssize_t count, const char* name) {
    require_shape(array, {count, sizeof(Row) / sizeof(T)}, name);
    return reinterpret_cast<const Row*>(array.data());
}

// Borrows a picture or a crop of one. Any other layout is replaced by a copy, which `array` keeps alive.
template <class T>
Image<const T> borrow(py::array_t<T, 0>& array, py::ssize_t channels, const char* name) {
    require_shape(array, channels == 1 ? Shape{any, any} : Shape{any, any, channels}, name);
    constexpr py::ssize_t size = sizeof(T);
    if (array.strides(1) != channels * size || array.strides(array.ndim() - 1) != size || array.strides(0) % size)
        array = Dense<T>(array);
    return {array.data(), int(array.shape(1)), int(array.shape(0)), array.strides(0) / size};
}

template <class T>
Image<T> writable(Dense<T>& array) {
    return {array.mutable_data(), int(array.shape(1)), int(array.shape(0)), array.strides(0) / py::ssize_t(sizeof(T))};
}

std::vector<Mask> borrow_masks(const Dense<int32_t>& boxes, const Dense<int64_t>& starts, const Dense<uint8_t>& pixels) {
    const Box* box = rows<Box>(boxes, any, "boxes");
    require_shape(starts, {boxes.shape(0)}, "starts");
    std::vector<Mask> masks;
    for (py::ssize_t i = 0; i < boxes.shape(0); ++i) {
        const Box b = box[i];
        const int64_t start = starts.data()[i];
        require(b.x0 >= 0 && b.y0 >= 0 && b.x1 >= b.x0 && b.y1 >= b.y0 && start >= 0 &&
                    start + b.area() <= std::size_t(pixels.size()),
                "a mask lies outside its pixels");
        masks.push_back({b, pixels.data() + start});
    }
    return masks;
}

Dense<uint8_t> approximate(py::array_t<uint8_t, 0> mask, int size, Approximation which) {
    const auto in = borrow(mask, 1, "mask");
    require(size > 0 && size % 2 == 1, "size must be odd and positive");
    Dense<uint8_t> result({in.height, in.width});
    const auto out = writable(result);
    py::gil_scoped_release release;
    kernels().approximate(in, size, which, out);
    return result;
}

py::tuple lab_kmeans(py::array_t<uint8_t, 0> bgr, int clusters) {
    const auto in = borrow(bgr, 3, "bgr");
    require(clusters >= 1 && clusters <= kMaxClusters, "clusters must be between 1 and 8");
    Dense<uint8_t> labels({in.height, in.width});
    Dense<float> centers({clusters, 2});
    {
        py::gil_scoped_release release;
        kernels().lab_kmeans(in, clusters, labels.mutable_data(), reinterpret_cast<Point*>(centers.mutable_data()));
    }
    return py::make_tuple(labels, centers);
}

py::tuple decode_outlines(const Dense<float>& logits, const Dense<float>& windows, int points, int width, int height) {
    require_shape(logits, {any, 2, any, any}, "logits");
    const py::ssize_t count = logits.shape(0);
    const int rows_per_crop = int(logits.shape(2)), columns = int(logits.shape(3));
    const Window* window = rows<Window>(windows, count, "windows");
    require(rows_per_crop >= 2 && columns >= 2 && points >= 3 && width >= 0 && height >= 0, "a size is too small");
    for (py::ssize_t i = 0; i < count; ++i)
        require(window[i].step > 0 && std::isfinite(window[i].step + window[i].origin.x + window[i].origin.y),
                "a window is not finite");
    Dense<float> outlines(Shape{count, points, 2});
    Dense<int32_t> boxes(Shape{count, 4});
    std::vector<uint8_t> pixels;
    {
        py::gil_scoped_release release;
        std::vector<Point> spokes;
        for (int k = 0; k < points; ++k)
            spokes.push_back({float(std::cos(2 * M_PI * k / points)), float(std::sin(2 * M_PI * k / points))});
        const auto plane = [&](py::ssize_t index) {
            return Image<const float>{logits.data() + index * rows_per_crop * columns, columns, rows_per_crop, columns};
        };
        for (py::ssize_t i = 0; i < count; ++i) {
            reinterpret_cast<Box*>(boxes.mutable_data())[i] = paint_visible(plane(2 * i), window[i], width, height, pixels);
            trace_outline(plane(2 * i + 1), window[i], spokes, reinterpret_cast<Point*>(outlines.mutable_data()) + i * points);
        }
    }
    return py::make_tuple(outlines, boxes, Dense<uint8_t>(pixels.size(), pixels.data()));
}

Dense<int64_t> mask_areas(const Dense<int32_t>& boxes, const Dense<int64_t>& starts, const Dense<uint8_t>& pixels) {
    const auto masks = borrow_masks(boxes, starts, pixels);
    Dense<int64_t> areas(masks.size());
    std::transform(masks.begin(), masks.end(), areas.mutable_data(), count_pixels);
    return areas;
}

Dense<bool> distinct_masks(const Dense<int32_t>& boxes, const Dense<int64_t>& starts, const Dense<uint8_t>& pixels,
                           float share) {
    const auto masks = borrow_masks(boxes, starts, pixels);
    Dense<bool> keep(masks.size());
    py::gil_scoped_release release;
    suppress_duplicates(masks, share, keep.mutable_data());
    return keep;
}

template <class T>
py::tuple measure_spheres(py::array_t<T, 0> depth, const Dense<float>& outlines, const Dense<float>& rays,
                          const Dense<int32_t>& boxes, const Dense<int64_t>& starts, const Dense<uint8_t>& pixels) {
    const auto image = borrow(depth, 1, "depth");
    const auto masks = borrow_masks(boxes, starts, pixels);
    const py::ssize_t count = masks.size();
    require_shape(outlines, {count, any, 2}, "outlines");
    const int points = int(outlines.shape(1));
    require(points >= 3, "an outline needs three points");
    require_shape(rays, {count, points, 2}, "rays");
    Dense<float> cones(Shape{count, sizeof(Cone) / sizeof(float)}), ranges(Shape{count, sizeof(Range) / sizeof(float)});
    {
        py::gil_scoped_release release;
        for (py::ssize_t i = 0; i < count; ++i) {
            const Silhouette fruit{reinterpret_cast<const Point*>(outlines.data()) + i * points,
                                   reinterpret_cast<const Point*>(rays.data()) + i * points, points, masks[i]};
            const Cone cone = reinterpret_cast<Cone*>(cones.mutable_data())[i] = fit_cone(fruit);
            reinterpret_cast<Range*>(ranges.mutable_data())[i] = measure_range(image, fruit, cone);
        }
    }
    return py::make_tuple(cones, ranges);
}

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

PYBIND11_MODULE(_native, module) {
    py::enum_<Approximation>(module, "Approximation")
        .value("lower", Approximation::lower)
        .value("upper", Approximation::upper)
        .value("boundary", Approximation::boundary);
    module.def("simd_target", [] { return kernels().name; });
    module.def("simd_targets", [] {
        std::vector<std::string> names;
        for (const Kernels* target : supported_kernels()) names.emplace_back(target->name);
        return names;
    });
    module.def("approximate", approximate);
    module.def("cluster_chroma", lab_kmeans);
    module.def("decode_outlines", decode_outlines);
    module.def("mask_areas", mask_areas);
    module.def("distinct_masks", distinct_masks);
    module.def("measure_spheres", measure_spheres<uint16_t>);
    module.def("measure_spheres", measure_spheres<float>);
    module.def("rasterize", rasterize_faces);
    module.def("shade", shade_faces);
}
