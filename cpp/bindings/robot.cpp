// The picker's part.
#include "bindings/arrays.hpp"
#include "core/approach.hpp"

namespace fastfruit::bindings {
namespace {

// Its depth, its leaves, the depth's unit, its shadows' side, and its pose from the present camera's.
using ViewValues = std::tuple<Dense<uint16_t>, Dense<uint8_t>, float, std::array<int, 2>, Dense<double>>;

Eigen::Isometry3f to_isometry(const Dense<double>& matrix) {
    require_shape(matrix, {4, 4}, "a pose");
    return Eigen::Isometry3f(Eigen::Map<const Eigen::Matrix<double, 4, 4, Eigen::RowMajor>>(matrix.data()).cast<float>());
}

template <class T>
Image<const T> whole(const Dense<T>& array, const char* name) {
    require_shape(array, {any, any}, name);
    return {array.data(), int(array.shape(1)), int(array.shape(0)), array.shape(1)};
}

DepthView to_view(const ViewValues& values, float baseline) {
    const auto& [depth, leaves, unit, side, from_now] = values;
    const auto depths = whole(depth, "depth");
    const auto leafy = whole(leaves, "leaves");
    require(!leafy.width || (leafy.width == depths.width && leafy.height == depths.height), "leaves must fit the depth");
    require(std::abs(side[0]) + std::abs(side[1]) == 1, "a side is one step");
    const Eigen::Isometry3f pose = to_isometry(from_now);
    return {depths, leafy, unit, baseline, {side[0], side[1]}, pose, pose.inverse().translation()};
}

py::tuple find_shadow_side(const Dense<uint16_t>& depth) {
    const Side side = shadow_side(whole(depth, "depth"));
    return py::make_tuple(side.x, side.y);
}

Dense<Approach> find_approaches(const std::vector<ViewValues>& views, const Dense<float>& lens, float baseline,
                                const Dense<float>& fruit, const Dense<float>& targets, const Dense<int64_t>& wanted,
                                const Dense<int32_t>& boxes, const Dense<int64_t>& starts, const Dense<uint8_t>& pixels,
                                std::tuple<float, float, int, float> sizes, const Dense<double>& to_workspace,
                                std::array<float, 6> workspace) {
    const auto masks = borrow_masks(boxes, starts, pixels);
    const Target* target = rows<Target>(targets, masks.size(), "targets");
    const Ball* ball = rows<Ball>(fruit, masks.size(), "fruit");
    const auto [radius, reach, fingers, finger_width] = sizes;
    require(radius > 0 && radius <= 1 && reach > 0 && reach <= 2 && fingers >= 0 && fingers <= 8 && finger_width >= 0 &&
                baseline >= 0 && !views.empty(),
            "the gripper or the camera is out of range");
    require_shape(wanted, {any}, "wanted");
    Surroundings around{{},
                        *rows<Projection>(lens, 1, "lens"),
                        {ball, ball + masks.size()},
                        to_isometry(to_workspace),
                        {Vector(&workspace[0]), Vector(&workspace[3])}};
    for (const ViewValues& view : views) around.views.push_back(to_view(view, baseline));
    Dense<Approach> approaches(wanted.size());
    py::gil_scoped_release release;
    for (py::ssize_t i = 0; i < wanted.size(); ++i) {
        const std::size_t row = wanted.data()[i];
        require(row < masks.size() && target[row].radius > 0 && target[row].radius < 1, "a target is out of range");
        approaches.mutable_data()[i] =
            find_approach(around, target[row], int(row), masks[row], {radius, reach, fingers, finger_width});
    }
    return approaches;
}

}  // namespace

void add_robot(py::module_& module) {
    PYBIND11_NUMPY_DTYPE(Approach, direction, finger, clearance, passage);
    module.def("find_approaches", find_approaches);
    module.def("shadow_side", find_shadow_side);
}

}  // namespace fastfruit::bindings
