# A Kubernetes control plane. With WITH_KUBELET set, also one node, whose pods are on a bridge at 10.77.0.1.
openssl genrsa -out accounts.key 2048
token=$(openssl rand -hex 16)
echo "$token,admin,admin,system:masters" >tokens.csv
cat >kubeconfig <<END
apiVersion: v1
kind: Config
current-context: tests
clusters: [{name: tests, cluster: {server: "https://127.0.0.1:6443", certificate-authority: "$PWD/certs/apiserver.crt"}}]
users: [{name: admin, user: {token: "$token"}}]
contexts: [{name: tests, context: {cluster: tests, user: admin}}]
END

etcd --data-dir etcd --unsafe-no-fsync --log-level error &
kube-apiserver --etcd-servers http://127.0.0.1:2379 --cert-dir certs --bind-address 127.0.0.1 \
  --advertise-address 10.77.0.1 --endpoint-reconciler-type none --service-cluster-ip-range 10.78.0.0/24 \
  --token-auth-file tokens.csv --authorization-mode RBAC --allow-privileged --kubelet-preferred-address-types InternalIP \
  --disable-admission-plugins TaintNodesByCondition --service-account-issuer tests \
  --service-account-key-file accounts.key --service-account-signing-key-file accounts.key &
until kubectl --kubeconfig kubeconfig --cache-dir cache get --raw /readyz >/dev/null 2>&1; do sleep 0.5; done
kube-controller-manager --kubeconfig kubeconfig --leader-elect=false --secure-port 0 --flex-volume-plugin-dir "$PWD/flex" \
  --controllers persistentvolume-binder,job,garbagecollector,serviceaccount,namespace,deployment,replicaset,statefulset,root-ca-cert-publisher,resourcequota &
kube-scheduler --kubeconfig kubeconfig --leader-elect=false --secure-port 0 &

if [ -n "${WITH_KUBELET:-}" ]; then
  # Without an address of its own, a bridge changes it as pods come and go, and the others lose the way.
  ip link add pods address 02:00:00:00:00:01 type bridge
  ip address add 10.77.0.1/24 dev pods
  ip link set pods up
  # The API server listens only on loopback, and pods reach it through this.
  busybox nc -ll -p 6444 -e busybox nc 127.0.0.1 6443 &
  mount --make-rshared /
  mkdir cni
  cat >cni/pods.conflist <<END
{"cniVersion": "1.0.0", "name": "pods", "plugins": [{"type": "bridge", "bridge": "pods", "isDefaultGateway": true,
  "ipam": {"type": "host-local", "subnet": "10.77.0.0/24"}}]}
END
  cat >containerd.toml <<END
version = 2
root = "$PWD/containerd"
disabled_plugins = ["io.containerd.internal.v1.opt"]
[grpc]
address = "$PWD/containerd.sock"
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "localhost/pause:1"
restrict_oom_score_adj = true
cni = {bin_dir = "/usr/lib/cni", conf_dir = "$PWD/cni"}
END
  cat >kubelet.yaml <<END
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
containerRuntimeEndpoint: unix://$PWD/containerd.sock
cgroupDriver: cgroupfs
failSwapOn: false
makeIPTablesUtilChains: false
volumePluginDir: $PWD/flex
resolvConf: ""
evictionHard: {memory.available: 1Mi}
imageGCHighThresholdPercent: 100
authentication: {anonymous: {enabled: true}, webhook: {enabled: false}}
authorization: {mode: AlwaysAllow}
END
  containerd --config containerd.toml &
  until [ -S containerd.sock ]; do sleep 0.1; done
  kubelet --config kubelet.yaml --kubeconfig kubeconfig --root-dir "$PWD/kubelet" --cert-dir "$PWD/kubelet-certs" \
    --hostname-override node-1 --node-ip 10.77.0.1 &
fi
