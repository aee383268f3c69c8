// The warden is the first process of the task's container, so no signal from inside can end it. It runs the relay's
// tasks one at a time, and kills all other processes after each. The container itself never ends, and keeps its files.
import { PREAMBLE, SH, SHARED } from './layout.ts';

/** The gauge and its pipeline, and the warden itself. */
const OWN_PROCESSES = 6;
export const GAUGE_FULL = 70;

/**
 * Its arguments are the limits of memory, disk and processes. While a task runs it waits for no child, since the policy
 * could stop that child. Descriptors 1, 3 and 4 stand in for devices that the policy has removed. No shell
 * works without /dev/null, so its removal ends the task.
 */
export const WARDEN = `
image_folder=$PWD
cd /
${PREAMBLE}
memory=$1 disk=$2 processes=$(($3 + ${OWN_PROCESSES}))
export image_folder
trap : INT

cgroup=/sys/fs/cgroup
if [ -e $cgroup/memory.current ]; then
  charged=$cgroup/memory.current details=$cgroup/memory.stat count=$cgroup/pids.current
else
  charged=$cgroup/memory/memory.usage_in_bytes details=$cgroup/memory/memory.stat count=$cgroup/pids/pids.current
fi
for file in $charged $details $count; do
  [ -r $file ] || { echo "The container runtime does not show $file, so limits cannot be kept."; exit 1; }
done
exec >/dev/null 2>&1 3</dev/zero 4</dev/urandom 5<>${SHARED}/silence 6>${SHARED}/alive

pause() {
  [ ! -e ${SHARED}/over ] || exit 0
  read -t $1 unused <&5
}

check_memory() {
  read bytes <$charged || { cause=exit; return; }
  [ $bytes -gt $memory ] || return
  bytes=0
  while read name amount; do
    case $name in
      anon | shmem | pagetables | slab_unreclaimable | sock | total_rss | total_shmem) bytes=$((bytes + amount)) ;;
    esac
  done <$details
  [ $bytes -gt 0 ] || cause=exit
  [ $bytes -le $memory ] || cause=memory
}

start_gauge() {
  setsid ${SH} ${SHARED}/gauge watch $disk "$since" $1 3<&- 4<&- 6>&- &
  gauge=$!
}

check_limits() {
  check_memory
  [ -z "$cause" ] || return
  read threads <$count || { cause=exit; return; }
  if [ $threads -gt $processes ]; then cause=processes; return; fi
  [ -c /dev/null ] || { cause=exit; return; }
  # The policy can stop the gauge, or any process of its pipeline.
  kill -CONT -$gauge
  kill -0 $gauge && return
  wait $gauge
  if [ $? = ${GAUGE_FULL} ]; then cause=disk; else start_gauge $disk; fi
}

relink() {
  [ ! -L /dev/$1 ] && [ -c /dev/$1 ] || { rm -rf /dev/$1; ln -s $2 /dev/$1; }
}

clean_up() {
  while kill -9 -1; do pause 0.005; done
  find /dev/shm /dev/mqueue -mindepth 1 -maxdepth 1 -exec rm -rf {} +
  find /dev -maxdepth 1 -type f ! -name termination-log -exec rm -f {} +
  relink null /proc/1/fd/1; relink zero /proc/1/fd/3; relink urandom /proc/1/fd/4; relink random /proc/1/fd/4
  relink fd /proc/self/fd; relink stdin fd/0; relink stdout fd/1; relink stderr fd/2; relink ptmx pts/ptmx
  [ $cause != disk ] || ${SH} ${SHARED}/gauge trim $disk "$since"
}

number=0 since=
while :; do
  number=$((number + 1)) cause= gauge=
  task=${SHARED}/tasks/$number
  until [ -e $task/ready ]; do pause 0.02; done
  if [ -e $task/limited ]; then
    unmeasured=$disk
    [ "$since" ] || { touch /dev/shm; since=$(stat -c %z /dev/shm) unmeasured=0; }
    start_gauge $unmeasured
  fi
  # The second setsid forks. A job that "&" starts would ignore SIGINT, and so would the policy's shell.
  pid=$(exec 3<&- 4<&- 5<&- 6>&-; setsid setsid ${SH} -c 'echo $$; exec <$0/in >$0/out 2>$0/err; . $0/script' $task)
  until [ "$cause" ]; do
    pause 0.05
    [ -z "$gauge" ] || check_limits
    [ ! -e $task.stop ] && kill -0 $pid || cause=\${cause:-exit}
  done
  [ -z "$gauge" ] && [ ! -e $task.stop ] || clean_up
  echo $cause 1<>$task/end
done
`;
