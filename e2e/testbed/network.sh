# shellcheck shell=bash disable=SC2154
# The network between the nodes. The first node's bridge, node0, is their switch.
# Node N has the address 10.200.0.N. The first node is number 1.

last_number=9

address_of() { echo "10.200.0.$1"; }
mac_of() { echo "02:00:0a:c8:00:0$1"; }
pod_subnet_of() { if (($1 == 1)); then echo 10.244.0.0/16; else echo "10.245.$1.0/24"; fi; }

# Runs in the network of the node that boots.
prepare_network() {
  local device=eth0
  ip link set lo up
  # Each pod's link would get an IPv6 address here, at which a browser fails its requests with ERR_NETWORK_CHANGED.
  sysctl -qew net.ipv6.conf.default.disable_ipv6=1
  if ((number == 1)); then
    device=node0
    create_switch
  fi
  await ip link set "$device" up
  ip addr add "$(address_of "$number")/24" dev "$device"
  ip route add "$service_cidr" dev "$device"
  routes_to_other_nodes "$device" | ip -batch -
  sysctl -qw net.ipv4.ip_forward=1 net.bridge.bridge-nf-call-iptables=1
}

# Like a real switch, it keeps no state on what only passes through.
create_switch() {
  ip link add node0 address "$(mac_of 1)" type bridge
  iptables -t raw -A PREROUTING -i node0 -d 10.245.0.0/16 -j NOTRACK
  iptables -t raw -A PREROUTING -i node0 -d 10.200.0.0/24 -m addrtype ! --dst-type LOCAL -j NOTRACK
}

# The neighbours are fixed, so that a packet for a lost node vanishes, and no failed ARP look-up reports it.
routes_to_other_nodes() {
  local other
  for other in $(seq "$last_number"); do
    ((other != number)) || continue
    echo "neighbour replace $(address_of "$other") lladdr $(mac_of "$other") dev $1 nud permanent"
    echo "route replace $(pod_subnet_of "$other") via $(address_of "$other")"
  done
}

# plug_in PID wires the selected worker, whose first process is PID, to the switch.
plug_in() { inside ip link add "port$number" up master node0 type veth peer name eth0 address "$(mac_of "$number")" netns "$1"; }
unplug() { inside ip link del "port$number"; }

# The link stays up either way, so the worker is not told.
disconnect() { inside bridge link set dev "port$number" state disabled; }
connect() { inside bridge link set dev "port$number" state forwarding; }
