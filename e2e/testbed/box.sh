# shellcheck shell=bash disable=SC2154
# The box, seen from outside: its cgroups and namespaces, and its first process.

box_pid() { pgrep -P "$(<"$dir/unshare.pid")"; }

# Checks the command line too: after a reboot, the recorded id may belong to another process.
running() {
  local pid
  [[ -f $dir/unshare.pid ]] && pid=$(box_pid) && grep -qa 'cluster.boot' "/proc/$pid/cmdline" 2>/dev/null
}

inside() { nsenter --target "$(box_pid)" --net "$@"; }

# A cgroup of the box's own in every hierarchy, listed in $dir/cgroups.
create_cgroups() {
  if [[ -f /sys/fs/cgroup/cgroup.controllers ]]; then
    # Version 2 hands no controller down from a group that holds processes, as the caller's does.
    mkdir -p "/sys/fs/cgroup/testbed-$CLUSTER"
    echo "/sys/fs/cgroup/testbed-$CLUSTER" >"$dir/cgroups"
    return
  fi
  local controller path group file
  while IFS=: read -r _ controller path; do
    controller=${controller#name=}
    [[ -d /sys/fs/cgroup/${controller:=unified} ]] || continue
    group=/sys/fs/cgroup/$controller${path%/}/testbed-$CLUSTER
    mkdir -p "$group"
    echo "$group" >>"$dir/cgroups"
    if [[ $controller == cpuset ]]; then
      for file in cpus mems; do cat "$group/../cpuset.$file" >"$group/cpuset.$file"; done
    fi
  done </proc/self/cgroup
}

start_box() {
  create_cgroups
  # shellcheck disable=SC2016
  setsid bash -c '
    while read -r group; do echo $$ >"$group/cgroup.procs"; done <"$1/cgroups"
    echo $$ >"$1/unshare.pid"
    exec unshare --net --mount --uts --cgroup --pid --fork --kill-child --mount-proc "$0" boot' \
    "$repository/e2e/cluster" "$dir" </dev/null >"$dir/logs/boot.log" 2>&1 &
}

end_box() {
  if running; then
    local pid
    pid=$(box_pid)
    kill -KILL "$pid"
    while [[ -e /proc/$pid ]]; do sleep 0.2; done
    sleep 0.5
  fi
  [[ ! -f $dir/cgroups ]] || xargs -I{} find {} -depth -type d -delete <"$dir/cgroups" 2>/dev/null || true
}
