#!/bin/bash
# enclose.sh SCRIPT: runs a script that starts daemons, in mount, pid and cgroup namespaces of their own.
# They all end when standard input closes, or after an hour.
set -euo pipefail

# Slurm is set up to touch neither cgroups nor the kernel's settings, so it needs less.
if [[ $1 == */slurm.sh ]]; then
  [ $$ = 1 ] || exec unshare --mount --pid --fork --kill-child --mount-proc bash "$0" "$@"
  source "$1"
  timeout 3600 cat
  exit
fi

if [ $$ != 1 ]; then
  groups=()
  trap 'find "${groups[@]}" -depth -type d -exec rmdir {} +' EXIT
  if [ -e /sys/fs/cgroup/cgroup.controllers ]; then
    groups=("/sys/fs/cgroup/trainplane-test-$$")
    mkdir "${groups[0]}"
  else
    while IFS=: read -r _ controllers path; do
      [ -n "$controllers" ] || continue
      parent="/sys/fs/cgroup/${controllers#name=}$path"
      mkdir "$parent/trainplane-test-$$"
      groups+=("$parent/trainplane-test-$$")
      [ "$controllers" != cpuset ] || cp "$parent"/cpuset.{cpus,mems} "${groups[-1]}"
    done </proc/self/cgroup
  fi
  (
    for group in "${groups[@]}"; do echo "$BASHPID" >"$group/cgroup.procs"; done
    exec unshare --cgroup --mount --pid --fork --kill-child --mount-proc bash "$0" "$@"
  )
  exit
fi

if [ -e /sys/fs/cgroup/cgroup.controllers ]; then
  umount --lazy /sys/fs/cgroup
  mount -t cgroup2 none /sys/fs/cgroup
  mkdir /sys/fs/cgroup/daemons
  echo 1 >/sys/fs/cgroup/daemons/cgroup.procs
  sed 's/\b\w/+&/g' /sys/fs/cgroup/cgroup.controllers >/sys/fs/cgroup/cgroup.subtree_control
else
  umount --lazy /sys/fs/cgroup
  mount -t tmpfs none /sys/fs/cgroup
  for controllers in $(cut -d: -f2 /proc/self/cgroup); do
    mkdir "/sys/fs/cgroup/${controllers#name=}"
    mount -t cgroup -o "${controllers/#name=/none,name=}" none "/sys/fs/cgroup/${controllers#name=}"
  done
fi

# No namespace contains these settings, and dockerd and the kubelet would change them for the whole machine.
mkdir sysctl
for setting in kernel/{panic,panic_on_oops,keys/root_maxkeys,keys/root_maxbytes} vm/{overcommit_memory,panic_on_oom}; do
  cat "/proc/sys/$setting" >"sysctl/${setting##*/}"
  mount --bind "sysctl/${setting##*/}" "/proc/sys/$setting"
done
for folder in /run /var/log /var/lib; do mount -t tmpfs -o mode=755 none "$folder"; done

source "$1"
timeout 3600 cat
