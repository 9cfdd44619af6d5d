#include "machine.h"

#include "costs.hpp"

using namespace hopmark;

void hopmark_spend(double seconds) {
    s4u::this_actor::sleep_for(with_noise_s(zone().rank_of(s4u::Host::current()), seconds));
}

// Memory moves whole cache lines, however little of them is wanted.
void hopmark_copy(double count, double stride) {
    double line_bytes = std::max<double>(zone().setting("cache_line_bytes"), sizeof(double));
    double moved_bytes = count * std::min(stride * sizeof(double), line_bytes);
    hopmark_spend(moved_bytes / zone().setting("copy_bytes_per_s"));
}

void hopmark_align(void) {
    // Never freed: SimGrid is gone before static objects are destroyed.
    static auto *barrier = new s4u::BarrierPtr(s4u::Barrier::create(zone().ranks()));
    (*barrier)->wait();
}
