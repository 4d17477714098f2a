#!/bin/bash
# Tests `plumetrace farm` with real schedulers: a one-node Slurm cluster, and openjd-cli.
#
# It needs root, Debian's slurm-wlm, munge and iproute2, and `openjd` on the PATH. The cluster
# lives in a temporary folder and in a network of its own that has only loopback, so it can neither
# reach nor be reached by a real one.
set -euo pipefail
cd "$(dirname "$0")/.."

if [ "${1:-}" != --inside ]; then
    cargo test --release --test cli --no-run
    exec unshare --net --uts bash scripts/check-farms.sh --inside
fi

hostname localhost
ip link set lo up
# The C library resolves no name until some address other than 127.0.0.1 is configured.
ip address add 127.0.0.2/8 dev lo

state=$(mktemp -d)
daemons=()
stop() {
    status=$?
    [ "$status" -eq 0 ] || tail -n 20 "$state"/*.log
    kill "${daemons[@]}" || true
    wait
    rm -rf "$state"
    exit "$status"
}
trap stop EXIT
start() {
    "$@" >"$state/$1.log" 2>&1 &
    daemons+=($!)
}
await() {
    for _ in $(seq 120); do
        if "$@"; then return; fi
        sleep 0.5
    done
    echo "the cluster did not start: $* never held" >&2
    return 1
}
node_is_idle() { [ "$(sinfo --noheader --format=%t)" = idle ]; }

chmod 755 "$state"
mkdir "$state/controller" "$state/node"
export SLURM_CONF=$state/slurm.conf PLUMETRACE_TEST_CLUSTER=1
cat >"$SLURM_CONF" <<CONF
ClusterName=plumetrace
SlurmctldHost=localhost
SlurmUser=root
AuthInfo=socket=$state/munge.socket
StateSaveLocation=$state/controller
SlurmdSpoolDir=$state/node
SlurmctldPidFile=$state/slurmctld.pid
SlurmdPidFile=$state/slurmd.pid
MailProg=/bin/true
MpiDefault=none
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_interval=1
SlurmdParameters=config_overrides
NodeName=localhost CPUs=2
PartitionName=test Nodes=localhost Default=YES
CONF

mungekey --create --keyfile="$state/munge.key"
start munged --foreground --socket="$state/munge.socket" --key-file="$state/munge.key" \
    --pid-file="$state/munge.pid" --seed-file="$state/munge.seed"
await test -S "$state/munge.socket"
start slurmctld -D
start slurmd -D
await node_is_idle

cargo test --offline --release --test cli -- --ignored farm::
