#!/bin/sh
# enclose.sh HOME KEPT...: the first process of new mount and pid namespaces. It puts small disks under HOME and on
# /tmp, where only the KEPT paths stay visible. Everything inside ends when standard input closes, or after 15 minutes.
set -eu
home=$1
shift

mkdir "$home/tmp"
mount -t tmpfs -o size=256m,mode=1777 none "$home/tmp"
mount --make-unbindable "$home/tmp"
for path in "$@"; do
  mkdir "$home$path"
  mount --rbind "$path" "$home$path"
done
mount --move "$home/tmp" /tmp
mount --make-private /tmp

for disk in state storage; do
  mkdir "$home/$disk"
  mount -t tmpfs -o size=128m,mode=700 none "$home/$disk"
done
# The shell stays, since it is what reaps orphans.
timeout 900 sh -c 'echo ready; exec cat'
exit 0
