# Podman's service on docker.sock. It keeps its locks in /dev/shm.
mount -t tmpfs none /dev/shm
# It would ask for more open files and processes than a test's own container may have.
printf '[containers]\ndefault_ulimits = ["nofile=4096:4096", "nproc=4096:4096"]\n' >containers.conf
CONTAINERS_CONF=$PWD/containers.conf podman --root "$PWD/data" --runtime runc --cgroup-manager cgroupfs \
  --events-backend file --network-config-dir "$PWD/networks" system service --time 0 "unix://$PWD/docker.sock" &
