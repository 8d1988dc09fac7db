// Compiled once for each target, with FASTFRUIT_TARGET as the namespace.
#include "core/vector/edge_field.hpp"
#include "core/vector/gray_cone.hpp"
#include "core/vector/lab_kmeans.hpp"
#include "core/vector/paint_mask.hpp"
#include "core/vector/patch_kmeans.hpp"
#include "core/vector/registration.hpp"
#include "core/vector/rough_set.hpp"
#include "core/vector/slic.hpp"
#include "core/vector/vorticity.hpp"

#define FASTFRUIT_QUOTE(name) #name
#define FASTFRUIT_NAME(name) FASTFRUIT_QUOTE(name)

namespace fastfruit::FASTFRUIT_TARGET {

extern const Kernels table = {
    FASTFRUIT_NAME(FASTFRUIT_TARGET),
    approximate,
    lab_kmeans,
    paint_mask,
    vorticity,
    slic,
    patch_kmeans<uint8_t>,
    patch_kmeans<float>,
    gray_cone,
    cone_colors,
    register_depth,
    edge_field,
};

}  // namespace fastfruit::FASTFRUIT_TARGET
