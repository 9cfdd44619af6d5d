#include "fabric.hpp"

#include <algorithm>
#include <sstream>
#include <stdexcept>

namespace hopmark {

constexpr std::uint16_t UNREACHED = UINT16_MAX;

Fabric::Fabric(std::istream &description) {
    std::string line, kind;
    while (std::getline(description, line)) {
        std::istringstream fields(line);
        fields >> kind;
        if (kind == "set") {
            std::string key;
            fields >> key;
            fields >> settings[key];
        } else if (kind == "routers") {
            std::size_t count = 0;
            fields >> count;
            leaving_.resize(count);
        } else if (kind == "class") {
            LinkClass &added = classes.emplace_back();
            fields >> added.latency_s >> added.spread;
        } else if (kind == "efficiency") {
            int hops = 0;
            fields >> hops;
            fields >> classes.back().efficiency[hops];
        } else if (kind == "channel") {
            Channel &added = channels.emplace_back();
            fields >> added.from >> added.to >> added.link_class >> added.bytes_per_s;
            leaving_.at(added.from).push_back(static_cast<int>(channels.size()) - 1);
        } else if (kind == "nic") {
            Nic &added = nics.emplace_back();
            fields >> added.node >> added.router >> added.bytes_per_s;
        } else if (kind == "rank") {
            Rank &added = ranks.emplace_back();
            fields >> added.host >> added.nic;
        } else if (kind == "protocol") {
            bool within_node = false;
            double from_bytes = 0;
            fields >> within_node >> from_bytes;
            Protocol &added = protocols[within_node][from_bytes];
            fields >> added.latency_s >> added.bytes_per_s >> added.overhead_s >>
                added.stream_bytes_per_s;
        } else {
            fields.setstate(std::ios::failbit);
        }
        if (fields.fail())
            throw std::runtime_error("cannot read this line of the platform: " + line);
    }
    for (const Nic &nic : nics)
        if (!distances_.count(nic.router))
            distances_[nic.router] = distances_to(nic.router);
}

// Breadth first. Every link has a channel each way, so distances from and to are the same.
std::vector<std::uint16_t> Fabric::distances_to(int destination) const {
    std::vector<std::uint16_t> distance(routers(), UNREACHED);
    std::vector<int> queue{destination};
    distance.at(destination) = 0;
    for (std::size_t next = 0; next < queue.size(); next++)
        for (int channel : leaving_[queue[next]]) {
            int neighbour = channels[channel].to;
            if (distance.at(neighbour) == UNREACHED) {
                distance[neighbour] = distance[queue[next]] + 1;
                queue.push_back(neighbour);
            }
        }
    return distance;
}

int Fabric::next_channel(int router, const Nic &destination) const {
    const auto &distance = distances_.at(destination.router);
    std::vector<int> closer;
    for (int channel : leaving_[router])
        if (distance[channels[channel].to] < distance[router]) {
            if (closer.empty() && !classes[channels[channel].link_class].spread)
                return channel;
            closer.push_back(channel);
        }
    if (closer.empty())
        throw std::runtime_error("no route joins two of the nodes");
    return closer[destination.node / classes[channels[closer[0]].link_class].spread %
                  closer.size()];
}

std::vector<int> Fabric::route(const Nic &source, const Nic &destination) const {
    std::vector<int> taken;
    for (int at = source.router; at != destination.router; at = channels[taken.back()].to)
        taken.push_back(next_channel(at, destination));
    return taken;
}

// The least that any class of link on the route allows a route of this length.
double Fabric::efficiency(const std::vector<int> &route) const {
    double least = 1;
    for (int channel : route) {
        const auto &steps = classes[channels[channel].link_class].efficiency;
        auto beyond = steps.upper_bound(static_cast<int>(route.size()));
        if (beyond != steps.begin())
            least = std::min(least, std::prev(beyond)->second);
    }
    return least;
}

} // namespace hopmark
