title: Link scan
method: >-
  Pairs of nodes exchange messages in rounds, each node in one pair of a round. The rate is that of
  one direction. Pairs that seem slow beside others of their distance are measured again alone.
program: hopmark-p2p
arguments: {loop: bibandwidth}
takes: scan
parameters:
  window: {default: 4, min: 1, max: 65536}
  all_pairs_up_to: {default: 256}  # nodes; more get only the sample that covers each NIC and link
metrics: [bandwidth, nic_bandwidth, route_bandwidth]
