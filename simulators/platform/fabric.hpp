// A machine as a graph of routers, and the routes across it. It knows no topology by name:
// hopmark.run.platform writes the graph from a machine file.
#pragma once

#include <cstdint>
#include <istream>
#include <map>
#include <string>
#include <unordered_map>
#include <vector>

namespace hopmark {

struct LinkClass {
    double latency_s;
    int spread;                       // see next_channel
    std::map<int, double> efficiency; // of a route of at least so many hops
};

// One direction of a link between two routers.
struct Channel {
    int from, to, link_class;
    double bytes_per_s;
};

struct Nic {
    int node; // its number among all nodes of the machine
    int router;
    double bytes_per_s;
};

struct Rank {
    std::string host;
    int nic;
};

// MPI's measured behaviour from some message size on.
struct Protocol {
    double latency_s, bytes_per_s;         // of a lone message
    double overhead_s, stream_bytes_per_s; // of each message in a stream
};

class Fabric {
public:
    explicit Fabric(std::istream &description);

    // The channel by which `router` sends towards a NIC. Routes are shortest paths. Of several, a
    // router takes the channel listed first; or if that one's class has a spread, the one that
    // the node's number over the spread picks, as a fat tree's switches do.
    int next_channel(int router, const Nic &destination) const;
    std::vector<int> route(const Nic &source, const Nic &destination) const;
    double efficiency(const std::vector<int> &route) const;

    std::map<std::string, double, std::less<>> settings;
    std::vector<LinkClass> classes;
    std::vector<Channel> channels;
    std::vector<Nic> nics; // those that ranks use
    std::vector<Rank> ranks;
    std::map<double, Protocol> protocols[2]; // between nodes and within one, by their least size
    std::size_t routers() const {
        return leaving_.size();
    }

private:
    std::vector<std::uint16_t> distances_to(int destination) const;

    std::vector<std::vector<int>> leaving_;                         // channels, by router
    std::unordered_map<int, std::vector<std::uint16_t>> distances_; // by destination, then router
};

} // namespace hopmark
