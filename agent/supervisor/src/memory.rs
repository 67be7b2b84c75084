//! How full the container's memory is, and what follows from that.

use std::{fs, io, time::Duration};

/// Every report to the operator lists them all, and the loss of a pod should not be the loss of everything.
const MOST_PROCESSES: u32 = 100;
/// New functions go elsewhere from this share of the limit on, which leaves the others room for their calls.
const FULL_PERCENT: u64 = 70;
/// A function that has just been loaded, and turns out to fill the pod this far, is moved to another.
const OVERFULL_PERCENT: u64 = 80;
/// On cgroup v2 the limit itself ends every process of the container, so we must act before it.
const CRITICAL_PERCENT: u64 = 90;
/// In bytes a millisecond. A process cannot fill fresh pages much faster.
const FASTEST_GROWTH: u64 = 4 << 20;
const SHORTEST_PAUSE: Duration = Duration::from_millis(2);
const LONGEST_PAUSE: Duration = Duration::from_millis(250);

struct Files {
    limit: &'static str,
    usage: &'static str,
    stat: &'static str,
}

const CGROUP_V2: Files = Files {
    limit: "/sys/fs/cgroup/memory.max",
    usage: "/sys/fs/cgroup/memory.current",
    stat: "/sys/fs/cgroup/memory.stat",
};
const CGROUP_V1: Files = Files {
    limit: "/sys/fs/cgroup/memory/memory.limit_in_bytes",
    usage: "/sys/fs/cgroup/memory/memory.usage_in_bytes",
    stat: "/sys/fs/cgroup/memory/memory.stat",
};

#[derive(Clone, Copy, Debug)]
pub struct Memory {
    /// Without the cache of files, which the kernel frees when it must.
    pub used: u64,
    /// That of the container, or else the node's memory.
    pub limit: u64,
}

impl Memory {
    /// A container that cannot see its cgroup counts as empty.
    pub fn now() -> Self {
        let node = rustix::system::sysinfo();
        let of_node = node.totalram as u64 * u64::from(node.mem_unit);
        let read = |files: &Files| {
            let number = |path| io::Result::Ok(fs::read_to_string(path)?.trim().parse::<u64>().unwrap_or(u64::MAX));
            let (limit, usage) = (number(files.limit)?, number(files.usage)?);
            let used = usage.saturating_sub(cached_files(&fs::read_to_string(files.stat)?));
            io::Result::Ok(Self { used, limit: limit.min(of_node) })
        };
        read(&CGROUP_V2).or_else(|_| read(&CGROUP_V1)).unwrap_or(Self { used: 0, limit: of_node })
    }

    pub fn is_overfull(self) -> bool {
        self.room_below(OVERFULL_PERCENT) == 0
    }

    pub fn is_critical(self) -> bool {
        self.room_below(CRITICAL_PERCENT) == 0
    }

    /// How long it is safe not to look.
    pub fn pause(self) -> Duration {
        Duration::from_millis(self.room_below(CRITICAL_PERCENT) / FASTEST_GROWTH).clamp(SHORTEST_PAUSE, LONGEST_PAUSE)
    }

    /// How many processes fit in all, if further ones are like those that run, and no smaller than `least_each`.
    pub fn capacity(self, running: u32, used_when_empty: u64, least_each: u64) -> u32 {
        let each = (self.used.saturating_sub(used_when_empty) / u64::from(running.max(1))).max(least_each);
        let more = u32::try_from(self.room_below(FULL_PERCENT) / each).unwrap_or(u32::MAX);
        running.saturating_add(more).clamp(1, MOST_PROCESSES)
    }

    fn room_below(self, percent: u64) -> u64 {
        (self.limit / 100 * percent).saturating_sub(self.used)
    }
}

fn cached_files(stat: &str) -> u64 {
    let rows = stat.lines().filter_map(|row| row.split_once(' '));
    let of_files = rows.filter(|(name, _)| matches!(*name, "active_file" | "inactive_file" | "slab_reclaimable"));
    of_files.filter_map(|(_, bytes)| bytes.parse::<u64>().ok()).sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    const MIB: u64 = 1 << 20;

    #[test]
    fn larger_functions_leave_room_for_fewer() {
        let capacity =
            |used, limit, running| Memory { used: used * MIB, limit: limit * MIB }.capacity(running, 30 * MIB, 8 * MIB);
        assert_eq!(capacity(30, 256, 0), 18);
        assert_eq!(capacity(130, 256, 2), 2);
        assert_eq!(capacity(30, 32, 0), 1);
        assert_eq!(capacity(30, 64_000, 0), MOST_PROCESSES);
    }

    #[test]
    fn the_pause_shrinks_as_the_limit_nears() {
        let at = |used| Memory { used: used * MIB, limit: 1000 * MIB };
        assert!(at(100).pause() > at(800).pause() && !at(890).is_critical());
        assert!(at(901).is_critical() && at(901).pause() == SHORTEST_PAUSE);
    }

    #[test]
    fn cached_files_do_not_count_but_shared_memory_does() {
        assert_eq!(
            cached_files("anon 1\nshmem 20\nactive_file 300\ninactive_file 4000\ntotal_active_file 300\n"),
            4300
        );
    }
}
