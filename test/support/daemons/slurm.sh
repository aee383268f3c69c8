# Two Slurm nodes on one host, each with two stand-in GPUs.
mkdir -p state gpus
ln -s /dev/null gpus/0
ln -s /dev/zero gpus/1
# Slurm looks addresses up in a way that fails where 127.0.0.1 is the only one.
ip address replace 127.0.0.2/8 dev lo

cat >slurm.conf <<END
ClusterName=tests
SlurmctldHost=localhost(127.0.0.1)
SlurmUser=root
AuthInfo=socket=$PWD/munge.socket
StateSaveLocation=$PWD/state
SlurmdSpoolDir=$PWD/spool-%n
SlurmctldPidFile=$PWD/slurmctld.pid
SlurmdPidFile=$PWD/slurmd-%n.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_Core
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0,sched_interval=1,bf_interval=1
SlurmdParameters=config_overrides
EnforcePartLimits=ALL
KillWait=10
GresTypes=gpu
NodeName=n1 NodeHostname=localhost NodeAddr=127.0.0.1 Port=17001 CPUs=8 RealMemory=8000 Gres=gpu:h200:2
NodeName=n2 NodeHostname=localhost NodeAddr=127.0.0.2 Port=17002 CPUs=8 RealMemory=8000 Gres=gpu:h200:2
PartitionName=main Nodes=n1,n2 Default=YES State=UP
PartitionName=closed Nodes=n1,n2 State=DOWN
END
echo "Name=gpu Type=h200 File=$PWD/gpus/[0-1]" >gres.conf
export SLURM_CONF=$PWD/slurm.conf

mungekey --create --keyfile munge.key
munged --force --socket "$PWD/munge.socket" --key-file "$PWD/munge.key" --pid-file "$PWD/munge.pid" \
  --log-file "$PWD/munge.log" --seed-file "$PWD/munge.seed"
slurmctld -D &
slurmd -D -N n1 &
slurmd -D -N n2 &
