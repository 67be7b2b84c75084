//! Which of the container's processes belong together, as `/proc` shows them.

use std::{collections::HashMap, fs};

use rustix::process::{Pid, Signal, getpid, kill_process, kill_process_group};

/// A child of the supervisor, with all that it has started.
#[derive(Debug, Default, PartialEq)]
pub struct Family {
    members: Vec<Pid>,
    /// Resident memory that no file backs.
    pub bytes: u64,
}

struct Entry {
    parent: Option<Pid>,
    session: Option<Pid>,
}

/// By the function's process. A program that has left both its parent and its session heads a family of its own.
pub fn all() -> HashMap<Pid, Family> {
    let pids = fs::read_dir("/proc").into_iter().flatten().flatten();
    let pids = pids.filter_map(|entry| Pid::from_raw(entry.file_name().to_str()?.parse().ok()?));
    let table = pids.filter_map(|pid| Some((pid, entry(&fs::read_to_string(format!("/proc/{pid}/stat")).ok()?)?)));
    group(&table.collect(), getpid(), |pid| anonymous_bytes(pid).unwrap_or_default())
}

impl Family {
    pub fn kill(&self) {
        for pid in &self.members {
            let _ = kill_process_group(*pid, Signal::KILL);
            let _ = kill_process(*pid, Signal::KILL);
        }
    }
}

fn group(table: &HashMap<Pid, Entry>, supervisor: Pid, bytes: impl Fn(Pid) -> u64) -> HashMap<Pid, Family> {
    let own_session = table.get(&supervisor).and_then(|entry| entry.session);
    let mut families = HashMap::<Pid, Family>::new();
    for pid in table.keys() {
        let mut line = std::iter::successors(Some(*pid), |pid| table.get(pid)?.parent).take(table.len());
        let Some(eldest) = line.find(|pid| table.get(pid).is_some_and(|it| it.parent == Some(supervisor))) else {
            continue;
        };
        // An orphan has become our child, and is still in its function's session.
        let head = table[&eldest].session.filter(|session| Some(*session) != own_session).unwrap_or(eldest);
        let family = families.entry(head).or_default();
        family.members.push(*pid);
        family.bytes += bytes(*pid);
    }
    families
}

fn entry(stat: &str) -> Option<Entry> {
    // The name comes in parentheses, and may hold anything. The state, parent, group and session follow it.
    let mut fields = stat.rsplit_once(") ")?.1.split(' ').map(|field| Pid::from_raw(field.parse::<i32>().ok()?.max(0)));
    Some(Entry { parent: fields.nth(1)?, session: fields.nth(1)? })
}

fn anonymous_bytes(pid: Pid) -> Option<u64> {
    let pages = fs::read_to_string(format!("/proc/{pid}/statm")).ok()?;
    let mut pages = pages.split(' ').skip(1).map(|count| count.parse::<u64>().ok());
    let (resident, of_files) = (pages.next()??, pages.next()??);
    Some(resident.saturating_sub(of_files) * rustix::param::page_size() as u64)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn children_and_orphans_count_for_their_function() {
        let pid = |number| Pid::from_raw(number).unwrap();
        let rows = [
            (1, "(init) S 0 1 1"),
            (2, "(supervisor) S 1 2 1"),
            (3, "(warm parent) S 2 2 1"),
            (10, "(function) S 2 10 10"),
            (11, "(a child) 1 1) in its own session) S 10 11 11"),
            (12, "(an orphan) S 2 10 10"),
            (20, "(a shell of kubectl exec) S 0 20 20"),
        ];
        let table = rows.into_iter().map(|(number, stat)| (pid(number), entry(stat).unwrap())).collect();
        let sizes: HashMap<_, _> =
            group(&table, pid(2), |_| 1).into_iter().map(|(head, it)| (head, it.bytes)).collect();
        assert_eq!(sizes, [(pid(3), 1), (pid(10), 3)].into());
    }
}
