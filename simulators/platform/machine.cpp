#include "machine.h"

#include "costs.hpp"

#include <smpi/smpi.h>
#include <xbt/config.hpp>

#include <algorithm>

using namespace hopmark;

static void *by_power[64];

void *hopmark_scratch(size_t bytes) {
    int power = 12;
    while (std::size_t{1} << power < bytes)
        power++;
    // SMPI folds all that one source line allocates onto the same pages, so each size gets
    // a line number of its own.
    if (!by_power[power])
        by_power[power] = smpi_shared_malloc(std::size_t{1} << power, __FILE__, power);
    return by_power[power];
}

bool hopmark_is_scratch(const void *memory) {
    auto address = [](const void *pointer) { return reinterpret_cast<std::uintptr_t>(pointer); };
    for (std::size_t power = 0; power < std::size(by_power); power++)
        if (by_power[power] && (address(memory) - address(by_power[power])) >> power == 0)
            return true;
    return false;
}

hopmark_rule hopmark_rule_for(const char *collective, double bytes, int ranks) {
    const std::vector<Rule> &rules = zone().fabric().rules.at(collective);
    const Rule &rule = *std::find_if(rules.rbegin(), rules.rend(), [&](const Rule &each) {
        return bytes >= each.least_bytes && ranks >= each.least_ranks &&
               bytes * ranks >= each.least_total_bytes;
    });
    return {rule.algorithm.c_str(), rule.by_node, rule.call_s + bytes * rule.call_s_per_byte,
            rule.step_s, rule.step_s_per_byte};
}

int hopmark_first_on_node(int rank) {
    static const std::vector<int> firsts = [] {
        std::map<int, int> by_node;
        std::vector<int> by_rank;
        for (int each = 0; each < zone().ranks(); each++)
            by_rank.push_back(by_node.emplace(zone().node_of(each), each).first->second);
        return by_rank;
    }();
    return firsts[rank];
}

void hopmark_meet(const int *ranks, int count) {
    // Never freed: SimGrid is gone before static objects are destroyed.
    static auto *barriers = new std::map<std::vector<int>, s4u::BarrierPtr>;
    std::vector<int> key(ranks, ranks + count);
    if (!barriers->count(key)) // Creating one lets other ranks run, so the first must stay.
        barriers->emplace(key, s4u::Barrier::create(count));
    barriers->at(key)->wait();
}

void hopmark_spend(double seconds) {
    int rank = zone().rank_of(s4u::Host::current());
    zone().set_working(rank, true);
    s4u::this_actor::sleep_for(with_noise_s(rank, seconds));
    zone().set_working(rank, false);
}

void hopmark_compute(double flops, double loop_length) {
    double rate = zone().setting("node.scalar_flops");
    if (loop_length > 0) {
        double share = loop_length / (loop_length + zone().setting("node.half_rate_length"));
        rate = std::max(rate, share * zone().setting("node.vector_flops"));
    }
    hopmark_spend(flops / rate);
}

void hopmark_write(double bytes) {
    double rate = zone().setting("node.write_rate");
    hopmark_spend(zone().setting("node.write_latency") + (rate > 0 ? bytes / rate : 0));
}

void hopmark_datatype(double pieces) {
    hopmark_spend(pieces * zone().setting("mpi.datatype_overhead"));
}

// Memory moves whole cache lines, however little of them is wanted. So it does of the page table.
void hopmark_copy(double count, double stride) {
    constexpr double PAGE_ENTRY_BYTES = 8;
    double line_bytes = std::max<double>(zone().setting("node.cache_line"), sizeof(double));
    double stride_bytes = stride * sizeof(double), each_bytes = std::min(stride_bytes, line_bytes);
    if (double page_bytes = zone().setting("node.page_size"); page_bytes > 0)
        each_bytes += std::min(stride_bytes / page_bytes * PAGE_ENTRY_BYTES, line_bytes);
    hopmark_spend(zone().setting("node.copy_overhead") +
                  count * each_bytes / zone().setting("node.copy_rate"));
}

// SimGrid shares out all links again at each instant at which a message begins, stops or ends. With
// hundreds of ranks that takes minutes, unless instants that are close count as one.
static void join_instants(double within_s) {
    constexpr char PRECISION[] = "surf/precision";
    static const double finest_s = simgrid::config::get_value<double>(PRECISION);
    static double precision_s = finest_s;
    if (double due_s = std::max(finest_s, within_s); due_s != precision_s)
        s4u::Engine::set_config(PRECISION, precision_s = due_s);
}

void hopmark_expect_copying(double bytes) {
    constexpr double SHARE_OF_COPYING = 1e-3;
    if (zone().setting("mpi.progress_only_in_calls") != 0)
        join_instants(SHARE_OF_COPYING * bytes / zone().setting("node.copy_rate"));
}

// SimGrid would lose a message's overhead if that were shorter.
void hopmark_expect_messages(double bytes) {
    constexpr double SHARE_OF_MESSAGE = 5e-3, SHARE_OF_OVERHEAD = 0.25;
    join_instants(std::min(SHARE_OF_MESSAGE * bytes / zone().setting("node.injection_rate"),
                           SHARE_OF_OVERHEAD * zone().setting("overhead_s")));
}

void hopmark_align(void) {
    // Never freed: SimGrid is gone before static objects are destroyed.
    static auto *barrier = new s4u::BarrierPtr(s4u::Barrier::create(zone().ranks()));
    (*barrier)->wait();
}

bool hopmark_hardware_barrier(void) {
    double barrier_s = zone().setting("network.barrier");
    if (barrier_s > 0) {
        hopmark_spend(0);
        hopmark_align();
        s4u::this_actor::sleep_for(barrier_s * zone().setting("slowdown"));
    }
    return barrier_s > 0;
}

void hopmark_stream(double bytes) {
    if (zone().setting("node.stream_rate") == 0)
        return hopmark_spend(bytes / zone().setting("node.copy_rate"));
    int rank = zone().rank_of(s4u::Host::current());
    if (double allowed = zone().setting("node.free_readers"); allowed > 0)
        bytes *= std::max(1.0, (readers_of(zone().node_of(rank)) + 1) / (allowed + 1));
    s4u::Comm::sendto(zone().rdma_host(rank), zone().rdma_host(rank),
                      static_cast<std::uint64_t>(bytes));
}
