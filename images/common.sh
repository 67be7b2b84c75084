# shellcheck shell=bash
# Where builds are kept, and how a script reports. The scripts in e2e/ build on this too.

repository=$(realpath "$(dirname "${BASH_SOURCE[0]}")/..")
export FISSILE_HOME=${FISSILE_HOME:-/var/tmp/fissile}
export PROFILE=${PROFILE:-release}
export PATH=$FISSILE_HOME/tools/bin:$PATH:/usr/sbin:/sbin

# What the runtimes' images hold, and what their checks run on.
# shellcheck disable=SC2034
node_package=nodejs=24 go_package=go-nocgo=1.26

step() { echo "==> $*" >&2; }

fail() {
  echo "${0##*/}: $*" >&2
  exit 1
}

# Prints the comment at the top of the running script.
usage() {
  sed -n '2,/^[^#]/s/^# \?//p' "$0" >&2
  exit 2
}

# Where Cargo leaves the programs of PROFILE, and where their images go.
programs_folder() { echo "${CARGO_TARGET_DIR:-$repository/target}/$(rustc --print host-tuple)/${PROFILE/#dev/debug}"; }
images_folder() { if [[ $PROFILE == release ]]; then echo "$repository/dist/images"; else echo "$repository/dist/$PROFILE-images"; fi; }
