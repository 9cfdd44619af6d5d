// What software and noise add to the time that the links take.
#pragma once

#include "zone.hpp"

namespace hopmark {

// How long a rank takes over work that starts now, with the interruptions that fall in it.
double with_noise_s(int rank, double work_s);

// How many gets from a node's memory are under way.
int &readers_of(int node);

// The processor's part of an MPI call.
double overhead_s(double bytes, bool receiving, int source, int destination);

// Factors on the latency of a transfer's route, and on the rate that its links give it.
double latency_factor(double bytes, const s4u::Host *source, const s4u::Host *destination,
                      const std::vector<s4u::Link *> &links);
double rate_factor(double bytes, const s4u::Host *source, const s4u::Host *destination);

} // namespace hopmark
