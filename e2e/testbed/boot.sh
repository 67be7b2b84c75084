# shellcheck shell=bash disable=SC2154
# The box's first process. It sees private mounts and a private network, so nothing here changes the host's.

boot() {
  (($$ == 1)) || fail "boot runs only as the first process of a box; use 'up'"
  hostname node
  prepare_mounts
  prepare_cgroups
  prepare_network
  start_components
  wait
}

prepare_mounts() {
  mount --make-rshared /
  mount -t tmpfs tmpfs /run
  mount -t tmpfs tmpfs /var/log
  # The kubelet insists on these machine-wide settings: show it the values it wants and change nothing.
  local setting
  for setting in vm/overcommit_memory=1 vm/panic_on_oom=0 kernel/panic=10 kernel/panic_on_oops=1 \
    kernel/keys/root_maxkeys=1000000 kernel/keys/root_maxbytes=25000000; do
    mkdir -p "/run/sys/${setting%/*}"
    echo "${setting#*=}" >"/run/sys/${setting%=*}"
    mount --bind "/run/sys/${setting%=*}" "/proc/sys/${setting%=*}"
  done
}

# Mounts the cgroup tree again from inside, so that pods nest under the box's own groups.
prepare_cgroups() {
  local mounts point type options
  mounts=$(awk '$3 ~ /^cgroup2?$/ {print $2, $3, $4}' /proc/mounts)
  umount -R /sys/fs/cgroup 2>/dev/null || true
  mount -t sysfs sysfs /sys
  [[ $mounts == "/sys/fs/cgroup cgroup2"* ]] || mount -t tmpfs tmpfs /sys/fs/cgroup
  while read -r point type options; do
    mkdir -p "$point"
    mount -t "$type" -o "$options" "$type" "$point"
  done <<<"$mounts"
}

prepare_network() {
  ip link set lo up
  ip link add node0 type bridge
  ip addr add "$node_ip/24" dev node0
  ip link set node0 up
  ip route add "$service_cidr" dev node0
  sysctl -qw net.ipv4.ip_forward=1 net.bridge.bridge-nf-call-iptables=1
}

start() { "$@" >"$dir/logs/${1##*/}.log" 2>&1 & }

# Starts its command again when `cluster api start` ends it.
start_follower() {
  while sleep 0.1; do
    "$@" &
    echo $! >"$dir/followers/$1"
    wait $! || true
  done >"$dir/logs/$1.log" 2>&1 &
}

# Runs its command for as long as "cluster api stop" has not asked otherwise.
keep_unless_stopped() {
  while sleep 0.1; do
    [[ ! -e $dir/api-stopped ]] || continue
    "$@" &
    while [[ ! -e $dir/api-stopped && -e /proc/$! ]]; do sleep 0.5; done
    kill -KILL $! || true
  done
}

start_components() {
  start containerd --config "$dir/containerd.toml"
  mkdir /run/etcd
  start /usr/bin/etcd --data-dir /run/etcd --quota-backend-bytes 4000000000 \
    --experimental-watch-progress-notify-interval 1s
  keep_unless_stopped kube-apiserver --etcd-servers http://127.0.0.1:2379 --advertise-address "$node_ip" \
    --tls-cert-file "$dir/api.crt" --tls-private-key-file "$dir/api.key" \
    --token-auth-file "$dir/tokens.csv" --client-ca-file "$dir/ca.crt" \
    --authorization-mode RBAC --allow-privileged --service-cluster-ip-range "$service_cidr" \
    --enable-admission-plugins OwnerReferencesPermissionEnforcement --kubelet-preferred-address-types InternalIP \
    --service-account-key-file "$dir/sa.key" --service-account-signing-key-file "$dir/sa.key" \
    --service-account-issuer https://kubernetes.default.svc.cluster.local \
    --feature-gates SizeBasedListCostEstimate=false \
    --audit-policy-file "$dir/audit.yaml" --audit-log-path "$dir/logs/audit.log" --audit-log-maxsize 500 \
    >"$dir/logs/kube-apiserver.log" 2>&1 &
  until kubectl get --raw /readyz >/dev/null 2>&1; do sleep 0.3; done
  # An outage ends it, as losing its Lease would. Otherwise it would take the node's silence for its death.
  keep_unless_stopped kube-controller-manager --kubeconfig "$KUBECONFIG" --leader-elect=false --secure-port 0 \
    --kube-api-qps 200 --kube-api-burst 400 \
    --service-account-private-key-file "$dir/sa.key" --root-ca-file "$dir/ca.crt" --flex-volume-plugin-dir /run/flex \
    --pv-recycler-pod-template-filepath-hostpath "$dir/recycler.yaml" >"$dir/logs/kube-controller-manager.log" 2>&1 &
  start_follower kube-scheduler --kubeconfig "$KUBECONFIG" --leader-elect=false --secure-port 0
  start kubelet --kubeconfig "$KUBECONFIG" --config "$dir/kubelet.yaml" --root-dir "$dir/kubelet" \
    --cert-dir "$dir/kubelet-pki" --node-ip "$node_ip" --volume-plugin-dir /run/flex
  start_follower kube-proxy --kubeconfig "$KUBECONFIG" --cluster-cidr "$pod_cidr" \
    --conntrack-max-per-core 0 --oom-score-adj 0
  start_follower coredns -conf "$dir/Corefile"
  # Tests poll through this, on the box's own loopback: starting kubectl for each look would take both cores.
  start kubectl proxy --address 127.0.0.1 --port 6444
}
