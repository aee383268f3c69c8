# A Docker daemon on docker.sock, with a bridge at 10.77.0.1 that leads nowhere else.
cat >containerd.toml <<END
version = 2
root = "$PWD/containerd"
disabled_plugins = ["io.containerd.grpc.v1.cri", "io.containerd.internal.v1.opt"]
END
echo "{\"deprecated-key-path\": \"$PWD/key.json\"}" >daemon.json
containerd --config containerd.toml &
until [ -S /run/containerd/containerd.sock ]; do sleep 0.1; done
dockerd --config-file daemon.json --host "unix://$PWD/docker.sock" --data-root "$PWD/data" \
  --containerd /run/containerd/containerd.sock --exec-opt native.cgroupdriver=cgroupfs \
  --bip 10.77.0.1/24 --iptables=false --ip-masq=false &
