// Some network plugins ignore a NetworkPolicy without a word, so a pod's network is cut in its own namespace. The
// task's container lacks the capabilities to undo that.
import type { PodSettings } from '../settings.ts';

/** Some clouds answer DNS there too, and a route cannot tell the two apart. */
const METADATA_SERVICES = ['169.254.169.254', '168.63.129.16'];

/** Every namespace has a loopback, so a list without it would leave the other devices as they are. */
const LIST_DEVICES = `devices=$(ls /sys/class/net) && echo "$devices" | grep -qx lo ||
  { echo 'The network devices cannot be listed.'; exit 1; }`;

const FOR_EACH_DEVICE = 'for device in $devices; do [ $device != lo ] && [ -d /sys/class/net/$device ] || continue';

export const NO_NETWORK = `${LIST_DEVICES}\n${FOR_EACH_DEVICE}; ip link set $device down; done`;

/**
 * Packets from the blocked ranges are dropped as well as those to them, because a socket that is bound to a device can
 * send without a route. That takes a rule in front of the table of local addresses. The gateway and the node stay
 * reachable, or the pod could not answer their ARP requests.
 */
export function outsideOnly({ blocked_networks, allowed_networks }: PodSettings): string {
  const isNotMetadata = METADATA_SERVICES.map((address) => `$2 != "${address}"`).join(' && ');
  return `
${LIST_DEVICES}
gateways=$(ip route show | awk '$1 == "default" && $2 == "via" { print $3 }')
case $NODE_ADDRESS in *.*) node=$NODE_ADDRESS ;; esac
resolvers=$(awk '$1 == "nameserver" && $2 ~ /^[0-9.]+$/ && ${isNotMetadata} { print $2 }' /etc/resolv.conf)
ip rule add pref 10 iif lo lookup local
for range in $(printf '%s\\n' $gateways $node $resolvers ${allowed_networks.join(' ')} | sort -u); do
  ip rule add pref 20 iif lo to $range lookup main
  ip rule add pref 20 from $range lookup local
done
for range in ${[...new Set(blocked_networks)].join(' ')}; do
  ip rule add pref 30 iif lo to $range type prohibit
  ${FOR_EACH_DEVICE}; ip rule add pref 30 iif $device from $range type prohibit; done
done
ip rule add pref 40 lookup local
ip rule del pref 0
[ ! -e /proc/net/if_inet6 ] || ${FOR_EACH_DEVICE}; ip -6 address flush dev $device; done
`;
}
