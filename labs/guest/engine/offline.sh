# shellcheck shell=bash
# Runs a step of an exported Dockerfile, unless it could reach a network. Each step checks for itself, since an
# earlier one may come from the builder's cache.
while read -r name _; do
  [[ $name = Iface || $name = lo ]] || routed=1
done </proc/net/route
[[ ! -e /proc/net/if_inet6 ]] || while read -r _ _ _ _ _ name; do
  [[ $name = lo ]] || routed=1
done </proc/net/if_inet6
if [[ $routed ]]; then
  echo "The steps must have no network, as in lab. Build with: docker build --network none" >&2
  exit 125
fi
exec "$BASH" "${0%/*}/enter" "$@"
