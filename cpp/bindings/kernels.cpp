// The image kernels.
#include "bindings/arrays.hpp"
#include "core/dispatch.hpp"
#include "core/regions.hpp"

namespace fastfruit::bindings {
namespace {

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

Dense<float> vorticity(py::array_t<float, 0> depth, float jump) {
    const auto in = borrow(depth, 1, "depth_m");
    require(jump > 0, "jump_m must be positive");
    Dense<float> curl({in.height, in.width});
    py::gil_scoped_release release;
    kernels().vorticity(in, jump, writable(curl));
    return curl;
}

Dense<int32_t> slic(py::array_t<uint8_t, 0> bgr, int segments, float compactness) {
    const auto in = borrow(bgr, 3, "bgr");
    require(segments >= 1 && segments <= kMaxSegments, "segments must be between 1 and 30000");
    require(compactness >= 0 && compactness <= 500, "compactness must be between 0 and 500");
    Dense<int32_t> labels({in.height, in.width});
    py::gil_scoped_release release;
    kernels().slic(in, segments, compactness, writable(labels));
    return labels;
}

Dense<float> region_colors(py::array_t<uint8_t, 0> bgr, py::array_t<int32_t, 0> labels, int count) {
    const auto pixels = borrow(bgr, 3, "bgr");
    require_shape(labels, {pixels.height, pixels.width}, "labels");
    const auto regions = borrow(labels, 1, "labels");
    Dense<float> means({count, 4});
    py::gil_scoped_release release;
    mean_colors(pixels, regions, count, means.mutable_data());
    return means;
}

template <class T>
Dense<uint8_t> patch_kmeans(py::array_t<T, 0> features, int channels, int clusters, int side) {
    require(channels >= 1 && channels <= 64 && clusters >= 1 && clusters <= 256 && side % 2 == 1 && side <= 15,
            "channels, clusters or patch is out of range");
    const auto in = borrow(features, channels, "features");
    Dense<uint8_t> labels({in.height, in.width});
    py::gil_scoped_release release;
    if constexpr (std::is_same_v<T, float>)
        kernels().float_patch_kmeans(in, channels, clusters, side, writable(labels));
    else
        kernels().byte_patch_kmeans(in, channels, clusters, side, writable(labels));
    return labels;
}

// With three channels, the first image holds the colours in the cone; with one, their strength.
template <int Channels>
py::tuple gray_cone(py::array_t<uint8_t, 0> bgr, float hue, float half_angle, float allied_half_angle, float floor) {
    const auto in = borrow(bgr, 3, "bgr");
    require(std::isfinite(hue) && half_angle > 0 && half_angle < 1.5f && floor > 0.001f && floor < 1,
            "the cone needs a finite hue, a half-angle under 85 degrees, and a floor between 0 and 1");
    Dense<uint8_t> first(Channels == 1 ? Shape{in.height, in.width} : Shape{in.height, in.width, Channels});
    Dense<uint8_t> allied({in.height, in.width});
    {
        py::gil_scoped_release release;
        const auto kernel = Channels == 1 ? kernels().gray_cone : kernels().cone_colors;
        kernel(in, {hue, half_angle, allied_half_angle, floor}, writable(first), writable(allied));
    }
    return py::make_tuple(first, allied);
}

Dense<uint16_t> reproject_depth(py::array_t<uint16_t, 0> depth, py::array_t<float, 0> ray_xs,
                                py::array_t<float, 0> ray_ys, const Dense<float>& color_from_depth, float offset,
                                const Dense<float>& lens, int footprint, int width, int height) {
    const auto image = borrow(depth, 1, "depth");
    Reprojection how{borrow(ray_xs, 1, "ray_xs"),
                     borrow(ray_ys, 1, "ray_ys"),
                     {},
                     offset,
                     *rows<Projection>(lens, 1, "lens"),
                     footprint};
    require(how.ray_xs.width == image.width && (how.ray_xs.height == 1 || how.ray_xs.height == image.height) &&
                how.ray_ys.height == image.height && (how.ray_ys.width == 1 || how.ray_ys.width == image.width),
            "the rays do not fit the depth");
    require_shape(color_from_depth, {3, 4}, "color_from_depth");
    std::copy_n(color_from_depth.data(), 12, how.color_from_depth);
    require(footprint >= 1 && footprint <= 64 && width > 0 && height > 0 && (width + 64.0) * (height + 65.0) < 1e9,
            "the colour image or the footprint is out of range");
    Dense<uint16_t> registered(Shape{height, width});
    const auto out = writable(registered);
    const Kernels& table = kernels();
    py::gil_scoped_release release;
    table.register_depth(image, how, out);
    return registered;
}

}  // namespace

void add_kernels(py::module_& module) {
    module.def("reproject_depth", reproject_depth);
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
    module.def("unit_gradient_curl", vorticity);
    module.def("superpixels", slic);
    module.def("region_colors", region_colors);
    module.def("cluster_patches", patch_kmeans<uint8_t>);
    module.def("cluster_patches", patch_kmeans<float>);
    module.def("cone_strength", gray_cone<1>);
    module.def("colors_in_cone", gray_cone<3>);
}

}  // namespace fastfruit::bindings
