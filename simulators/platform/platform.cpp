// What smpirun calls to load the machine that the file $HOPMARK_PLATFORM describes.
#include "costs.hpp"

#include <simgrid/version.h>
#include <smpi/smpi.h>
#if SIMGRID_VERSION_MAJOR < 4
#include <simgrid/kernel/resource/NetworkModelIntf.hpp>
#endif

#include <cstdlib>
#include <fstream>

static hopmark::Zone *loaded; // the engine owns it

const hopmark::Zone &hopmark::zone() {
    return *loaded;
}

extern "C" void load_platform(const simgrid::s4u::Engine &) {
    const char *path = std::getenv("HOPMARK_PLATFORM");
    std::ifstream description(path ? path : "");
    xbt_assert(description, "HOPMARK_PLATFORM must name the file that describes the machine");
    loaded = new hopmark::Zone(description);
    loaded->get_iface()->seal();

    for (auto call : {SmpiOperation::SEND, SmpiOperation::ISEND, SmpiOperation::RECV})
        smpi_register_op_cost_callback(call, [call](std::size_t bytes, auto *from, auto *to) {
            return hopmark::overhead_s(static_cast<double>(bytes), call == SmpiOperation::RECV,
                                       loaded->rank_of(from), loaded->rank_of(to));
        });
    auto rate = [](double bytes, auto *source, auto *destination, auto &, auto &) {
        return hopmark::rate_factor(bytes, source, destination);
    };
    auto latency = [](double bytes, auto *source, auto *destination, auto &links, auto &) {
        return hopmark::latency_factor(bytes, source, destination, links);
    };
#if SIMGRID_VERSION_MAJOR >= 4
    loaded->get_iface()->set_bandwidth_factor_cb(rate);
    loaded->get_iface()->set_latency_factor_cb(latency);
#else
    loaded->get_iface()->get_network_model()->set_bw_factor_cb(rate);
    loaded->get_iface()->get_network_model()->set_lat_factor_cb(latency);
#endif
}
