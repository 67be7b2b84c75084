//! Bounds how many jobs of one kind run at once. Namespaces take turns, and within one the first comes first.

use std::collections::BTreeSet;

use fissile_controller::Key;

/// Packages, by key. `working` always means those whose pod is in the cache and at work.
#[derive(Default)]
pub struct FairSemaphore {
    /// Allowed to start a pod that the cache has not shown yet.
    granted: BTreeSet<Key>,
    waiting: Vec<Key>,
}

impl FairSemaphore {
    /// Whether `package` may start a pod now. If not, it keeps a place in line.
    pub fn acquire(&mut self, package: &Key, working: &BTreeSet<Key>, limit: usize) -> bool {
        if !self.granted.contains(package) && !working.contains(package) {
            if !self.waiting.contains(package) {
                self.waiting.push(package.clone());
            }
            if self.next(working, limit) != Some(package) {
                return false;
            }
        }
        self.release(package);
        self.granted.insert(package.clone());
        true
    }

    /// `package` no longer asks to start a pod. Says whether it did.
    pub fn release(&mut self, package: &Key) -> bool {
        let before = self.waiting.len();
        self.waiting.retain(|waiting| waiting != package);
        self.granted.remove(package) || self.waiting.len() < before
    }

    /// Whose turn it is, if a permit is free.
    pub fn next(&self, working: &BTreeSet<Key>, limit: usize) -> Option<&Key> {
        let holders = || self.granted.union(working);
        let held_by_namespace =
            |package: &&Key| holders().filter(|holder| holder.namespace == package.namespace).count();
        self.waiting.iter().min_by_key(held_by_namespace).filter(|_| holders().count() < limit)
    }

    pub fn waiting(&self) -> usize {
        self.waiting.len()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn unseen_pods_count_and_a_busy_namespace_lets_a_quiet_one_pass() {
        let [a1, a2, a3, b1] =
            [("a", "1"), ("a", "2"), ("a", "3"), ("b", "1")].map(|(space, name)| Key::new(space, name));
        let (mut semaphore, mut working) = (FairSemaphore::default(), BTreeSet::new());
        assert_eq!(
            [&a1, &a2, &a3, &b1, &a1].map(|key| semaphore.acquire(key, &working, 2)),
            [true, true, false, false, true]
        );

        working.insert(a1.clone());
        semaphore.release(&a1);
        assert_eq!(semaphore.next(&working, 2), None);
        semaphore.release(&a2);
        assert_eq!([&a3, &b1].map(|key| semaphore.acquire(key, &working, 2)), [false, true]);
        working.clear();
        assert_eq!(semaphore.next(&working, 2), Some(&a3));
    }
}
