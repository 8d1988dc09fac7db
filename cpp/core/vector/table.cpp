// Compiled once for each target, with FASTFRUIT_TARGET as the namespace.
#include "core/vector/lab_kmeans.hpp"
#include "core/vector/paint_mask.hpp"
#include "core/vector/rough_set.hpp"

#define FASTFRUIT_QUOTE(name) #name
#define FASTFRUIT_NAME(name) FASTFRUIT_QUOTE(name)

namespace fastfruit::FASTFRUIT_TARGET {

extern const Kernels table = {FASTFRUIT_NAME(FASTFRUIT_TARGET), approximate, lab_kmeans, paint_mask};

}  // namespace fastfruit::FASTFRUIT_TARGET
