#!/usr/bin/env bash
# Starts a real four-node Slurm, runs a command (or a shell) beside it, and stops it again:
#   sudo scripts/slurm-cluster.sh [COMMAND...]
# Nodes n1 and n2 are on one leaf switch, n3 and n4 on another. All are this machine, in a network
# namespace that has only loopback. $SLURM_SITE is a site file for it.
set -euo pipefail
PATH=$PATH:/usr/sbin:/sbin
for tool in slurmctld slurmd munged ip unshare; do
    command -v $tool >/dev/null ||
        { echo "$tool is missing: apt-get install slurm-wlm munge iproute2" >&2 && exit 1; }
done
[ "$(id -u)" = 0 ] || { echo "Slurm's daemons need root: run this with sudo" >&2 && exit 1; }
[ -n "${HOPMARK_IN_NAMESPACE:-}" ] || HOPMARK_IN_NAMESPACE=1 exec unshare --net "$0" "$@"

ip link set lo up
ip address add 127.0.0.2/8 dev lo # with 127.0.0.1 alone, the resolver reports no IPv4
state=$(mktemp -d /tmp/hopmark-slurm-XXXXXX)
chmod 755 "$state"
export SLURM_CONF=$state/slurm.conf SLURM_SITE=$state/loopback.yaml
daemons=()

stop() {
    timeout 10 scancel --full --signal=KILL --user=root 2>/dev/null || true
    for _ in $(seq 20); do
        [ -n "$(timeout 2 squeue --noheader 2>/dev/null)" ] && sleep 0.5 || break
    done
    kill "${daemons[@]}" 2>/dev/null || true
    wait
    rm -rf "$state"
}
trap stop EXIT

cat >"$SLURM_CONF" <<CONF
ClusterName=loopback
SlurmctldHost=localhost(127.0.0.1)
SlurmUser=root
AuthInfo=socket=$state/munge.socket
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
StateSaveLocation=$state/controller
SlurmctldPidFile=$state/controller.pid
SlurmdSpoolDir=$state/%n
SlurmdPidFile=$state/%n.pid
TmpFS=$state/%n-tmp
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
TopologyPlugin=topology/tree
MailProg=/bin/true
KillWait=2
NodeName=n[1-4] NodeHostname=localhost NodeAddr=127.0.0.1 Port=[27001-27004] CPUs=2
PartitionName=main Nodes=n[1-4] Default=YES MaxTime=120
CONF
cat >"$state/topology.conf" <<'CONF'
SwitchName=leaf1 Nodes=n[1-2]
SwitchName=leaf2 Nodes=n[3-4]
SwitchName=spine Switches=leaf[1-2]
CONF
cat >"$SLURM_SITE" <<'SITE'
title: Four Slurm nodes on loopback, which share this machine's CPUs
slurm: {partition: main, max_nodes: 4}
topology: scontrol
launcher_options: [--mpi=pmix]
binding: none
environment:
  OMPI_MCA_btl: self,tcp
  OMPI_MCA_btl_tcp_if_include: lo
  OMPI_MCA_oob_tcp_if_include: lo
  OMPI_MCA_mpi_yield_when_idle: 1
SITE

head -c 128 /dev/urandom >"$state/munge.key"
chmod 400 "$state/munge.key"
munged --foreground --force --socket="$state/munge.socket" --key-file="$state/munge.key" \
    --pid-file="$state/munge.pid" --seed-file="$state/munge.seed" 2>"$state/munge.log" &
daemons+=($!)
for _ in $(seq 50); do [ -S "$state/munge.socket" ] || sleep 0.1; done
slurmctld -D >"$state/controller.log" 2>&1 &
daemons+=($!)
for node in n1 n2 n3 n4; do
    mkdir "$state/$node" "$state/$node-tmp"
    slurmd -D -N $node >"$state/$node.log" 2>&1 &
    daemons+=($!)
done

ready() { [ "$(sinfo --noheader --states=idle --responding --format=%D 2>/dev/null)" = 4 ]; }
for _ in $(seq 60); do ready || sleep 0.5; done
ready || { tail "$state"/*.log >&2 && echo "the cluster did not come up" >&2 && exit 1; }

if [ $# = 0 ]; then
    echo "Slurm is up until you leave this shell. Try:" >&2
    echo "  snakemake --profile slurm --config target=\$SLURM_SITE" >&2
fi
"${@:-${SHELL:-bash}}"
