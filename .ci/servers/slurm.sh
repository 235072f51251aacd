# A one-node Slurm, from Debian's packages.

fetch() { unpack munge slurmctld slurmd slurm-client slurm-wlm-basic-plugins; }

start() {
  local programs=$PWD/root/usr/sbin plugins=$PWD/root/usr/lib/$(uname -m)-linux-gnu/slurm-wlm
  rm -rf data munge.* ./*.pid; mkdir -p data/{state,spool}
  cat >env.sh <<E
export SLURM_CONF=$PWD/slurm.conf PATH=$PWD/root/usr/bin:\$PATH
export LD_LIBRARY_PATH=${plugins%/*}:$plugins\${LD_LIBRARY_PATH:+:\$LD_LIBRARY_PATH}
E
  . ./env.sh
  cat >slurm.conf <<E
ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
# These two bind to what the hostname resolves to, instead of 0.0.0.0
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=root
SlurmdUser=root
AuthType=auth/munge
# A requeued job waits for as long as a credential lasts, by default two minutes
AuthInfo=socket=$PWD/munge.sock,cred_expire=15
PluginDir=$plugins
PlugStackConfig=/dev/null
StateSaveLocation=$PWD/data/state
SlurmdSpoolDir=$PWD/data/spool
SlurmctldPidFile=$PWD/slurmctld.pid
SlurmdPidFile=$PWD/slurmd.pid
# no cgroups, no accounting, no mail
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
JobAcctGatherType=jobacct_gather/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0,sched_interval=2
SlurmdParameters=config_overrides
ReturnToService=2
NodeName=localhost NodeAddr=127.0.0.1 CPUs=16 RealMemory=32000
PartitionName=debug Nodes=ALL Default=YES MaxTime=INFINITE State=UP
E
  "$programs/mungekey" -c -k "$PWD/munge.key"
  daemon munged "$programs/munged" -F --key-file="$PWD/munge.key" --socket="$PWD/munge.sock" \
    --pid-file="$PWD/munge.pid" --seed-file="$PWD/munge.seed"
  await test -S munge.sock
  daemon slurmctld "$programs/slurmctld-wlm" -D -c
  daemon slurmd "$programs/slurmd-wlm" -D -d "$programs/slurmstepd-wlm"
  await sh -c 'sinfo -h -o %t | grep -x idle'
}
