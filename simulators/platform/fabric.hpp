// A machine as a graph of routers, and the routes across it. It knows no topology by name:
// hopmark.run.simulated writes the graph from a machine file.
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
    double transit_bytes_per_s;       // through a router, both ways together; 0 for no limit
    int spread;                       // see next_channel
    std::map<int, double> efficiency; // of a route of at least so many hops
};

// One direction of a link between two routers.
struct Channel {
    int from, to, link_class;
    double bytes_per_s;
};

struct Node {
    std::string name;
    int router;
    int number; // among all nodes of the machine
};

class Fabric {
public:
    explicit Fabric(std::istream &description);

    // The channel by which `router` sends towards a node. Routes are shortest paths. Of several, a
    // router takes the channel listed first; or if that one's class has a spread, the one that
    // the node's number over the spread picks, as a fat tree's switches do.
    int next_channel(int router, const Node &destination) const;
    std::vector<int> route(const Node &source, const Node &destination) const;
    double efficiency(const std::vector<int> &route) const;

    std::map<std::string, double> settings;
    std::vector<LinkClass> classes;
    std::vector<Channel> channels;
    std::vector<Node> nodes; // those that hold ranks

    std::size_t routers() const {
        return leaving_.size();
    }

private:
    std::vector<std::uint16_t> distances_to(int destination) const;

    std::vector<std::vector<int>> leaving_;                         // channels, by router
    std::unordered_map<int, std::vector<std::uint16_t>> distances_; // by destination, then router
};

} // namespace hopmark
