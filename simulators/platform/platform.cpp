// The platform that smpirun loads: the Fabric in the file $HOPMARK_PLATFORM, as SimGrid resources.
//
// SimGrid's own torus takes minutes to build a large machine, and a table of routes is quadratic.
// This zone computes a route when asked, and makes only the links that some route can cross.
#include "fabric.hpp"

#include <simgrid/kernel/routing/NetPoint.hpp>
#include <simgrid/kernel/routing/NetZoneImpl.hpp>
#include <simgrid/s4u.hpp>
#include <simgrid/version.h>
#include <smpi/smpi.h>
#if SIMGRID_VERSION_MAJOR < 4
#include <simgrid/kernel/resource/NetworkModelIntf.hpp>
#endif

#include <cmath>
#include <cstdlib>
#include <fstream>
#include <random>
#include <set>

namespace hopmark {
namespace {

namespace routing = simgrid::kernel::routing;
namespace s4u = simgrid::s4u;

constexpr double ENVELOPE_BYTES = 16; // which SMPI adds to every message

class Zone : public routing::NetZoneImpl {
public:
    explicit Zone(std::istream &description) : NetZoneImpl("hopmark"), fabric_(description) {
#if SIMGRID_VERSION_MAJOR >= 4
        set_parent(s4u::Engine::get_instance()->get_netzone_root()->get_impl());
#endif
        std::mt19937 random(static_cast<unsigned>(setting("phase_seed")));
        for (const Node &node : fabric_.nodes) {
            add_node(node);
            phases_.push_back(static_cast<double>(random()) / std::mt19937::max());
        }
        add_links_on_routes();
    }

    double rate_factor(const s4u::Host *source, const s4u::Host *destination) const {
        return fabric_.efficiency(between(source->get_netpoint(), destination->get_netpoint())) /
               setting("slowdown");
    }

    // What an MPI call costs a host, with the rest of any interruption that it falls in.
    double overhead_s(std::size_t bytes, const s4u::Host *host) const {
        bool eager = static_cast<double>(bytes) < setting("eager_limit_bytes");
        double cost_s = eager ? setting("overhead_s") * setting("slowdown") : 0;
        double every_s = setting("interrupt_every_s");
        if (every_s == 0)
            return cost_s;
        double phase_s = every_s * phases_[host->get_netpoint()->id()];
        double since_s = std::fmod(s4u::Engine::get_clock() + phase_s, every_s);
        return cost_s + std::max(0.0, setting("interrupt_lasts_s") - since_s);
    }

    // A large message waits for a request and its answer. SMPI charges its receiver no overhead, so
    // both are added here.
    double latency_factor(double bytes, const std::vector<s4u::Link *> &links) const {
        if (bytes - ENVELOPE_BYTES < setting("eager_limit_bytes"))
            return setting("slowdown");
        double wire_s = 0;
        for (const s4u::Link *link : links)
            wire_s += link->get_latency();
        return (3 + 2 * setting("overhead_s") / wire_s) * setting("slowdown");
    }

private:
    struct Ports {
        s4u::Link *out, *in, *memory;
    };

    double setting(const char *key) const {
        return fabric_.settings.at(key);
    }

    s4u::Link *new_link(const std::string &name, double bytes_per_s, double latency_s) {
#if SIMGRID_VERSION_MAJOR >= 4
        return add_link(name, {bytes_per_s})->set_latency(latency_s)->seal();
#else
        return create_link(name, {bytes_per_s})->set_latency(latency_s)->seal();
#endif
    }

    // Hosts are the zone's only points, so a point's id is its node's index.
    void add_node(const Node &node) {
#if SIMGRID_VERSION_MAJOR >= 4
        s4u::Host *host = add_host(node.name, {1e9});
#else
        s4u::Host *host = create_host(node.name, {1e9});
#endif
        host->set_core_count(static_cast<int>(setting("cores")))->seal();
        double injection = setting("injection_bytes_per_s"), half_s = setting("nic_latency_s") / 2;
        ports_.push_back({new_link(node.name + "-out", injection, half_s),
                          new_link(node.name + "-in", injection, half_s),
                          new_link(node.name + "-memory", setting("memory_bytes_per_s"),
                                   setting("memory_latency_s"))});
    }

    void add_links_on_routes() {
        std::set<int> ends;
        for (const Node &node : fabric_.nodes)
            ends.insert(node.router);
        links_.resize(fabric_.channels.size());
        for (const Node &destination : fabric_.nodes) {
            std::vector<bool> routed(fabric_.routers());
            routed[destination.router] = true;
            for (int router : ends)
                while (!routed[router]) {
                    routed[router] = true;
                    int channel = fabric_.next_channel(router, destination);
                    add_channel(channel);
                    router = fabric_.channels[channel].to;
                }
        }
    }

    void add_channel(int index) {
        if (links_[index])
            return;
        const Channel &channel = fabric_.channels[index];
        const LinkClass &kind = fabric_.classes[channel.link_class];
        std::string name = std::to_string(index);
        links_[index] = new_link("channel-" + name, channel.bytes_per_s, kind.latency_s);
        s4u::Link *&transit = transits_[{channel.from, channel.link_class}];
        if (!transit && kind.transit_bytes_per_s > 0)
            transit = new_link("transit-" + name, kind.transit_bytes_per_s, 0);
    }

    std::vector<int> between(const routing::NetPoint *from, const routing::NetPoint *to) const {
        return fabric_.route(fabric_.nodes[from->id()], fabric_.nodes[to->id()]);
    }

    void get_local_route(const routing::NetPoint *source, const routing::NetPoint *destination,
                         routing::Route *route, double *latency_s) override {
        auto cross = [&](const s4u::Link *link) {
            route->link_list_.push_back(link->get_impl());
            if (latency_s)
                *latency_s += link->get_latency();
        };
        if (source == destination)
            return cross(ports_[source->id()].memory);
        cross(ports_[source->id()].out);
        bool passing_through = false;
        for (int index : between(source, destination)) {
            const Channel &channel = fabric_.channels[index];
            const s4u::Link *transit = transits_.at({channel.from, channel.link_class});
            if (passing_through && transit)
                cross(transit);
            cross(links_[index]);
            passing_through = true;
        }
        cross(ports_[destination->id()].in);
    }

    Fabric fabric_;
    std::vector<double> phases_;                          // of interruptions, by node
    std::vector<Ports> ports_;                            // by node
    std::vector<s4u::Link *> links_;                      // by channel; null if no route uses it
    std::map<std::pair<int, int>, s4u::Link *> transits_; // by router and link class
};

} // namespace
} // namespace hopmark

extern "C" void load_platform(const simgrid::s4u::Engine &) {
    const char *path = std::getenv("HOPMARK_PLATFORM");
    std::ifstream description(path ? path : "");
    xbt_assert(description, "HOPMARK_PLATFORM must name the file that describes the machine");
    auto *zone = new hopmark::Zone(description); // the engine owns it
    zone->get_iface()->seal();

    for (auto call : {SmpiOperation::SEND, SmpiOperation::ISEND, SmpiOperation::RECV})
        smpi_register_op_cost_callback(call, [zone, call](std::size_t bytes, auto *from, auto *to) {
            return zone->overhead_s(bytes, call == SmpiOperation::RECV ? to : from);
        });

    auto rate = [zone](double, auto *source, auto *destination, auto &, auto &) {
        return zone->rate_factor(source, destination);
    };
    auto latency = [zone](double bytes, auto *, auto *, auto &links, auto &) {
        return zone->latency_factor(bytes, links);
    };
#if SIMGRID_VERSION_MAJOR >= 4
    zone->get_iface()->set_bandwidth_factor_cb(rate);
    zone->get_iface()->set_latency_factor_cb(latency);
#else
    zone->get_iface()->get_network_model()->set_bw_factor_cb(rate);
    zone->get_iface()->get_network_model()->set_lat_factor_cb(latency);
#endif
}
