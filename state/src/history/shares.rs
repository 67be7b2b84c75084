//! How much of the history each function may keep. Room is always taken from those who hold the most.

use std::collections::BTreeMap;

use crate::usage::{Account, Amount, Quotas};

/// The accounts that hold too much, and what each may keep. `total` bounds the bytes of all together.
pub fn excess(held: &[(Account, Amount)], quotas: &Quotas, total: i64) -> Vec<(Account, Amount)> {
    let mut kept: Vec<Amount> = held.iter().map(|(account, amount)| amount.min(quotas.of(account))).collect();

    let mut groups = BTreeMap::<(&str, &str), Vec<usize>>::new();
    let mut namespaces = BTreeMap::<&str, Vec<usize>>::new();
    for (index, (account, _)) in held.iter().enumerate() {
        groups.entry((&account.namespace, account.kind.into())).or_default().push(index);
        namespaces.entry(&account.namespace).or_default().push(index);
    }
    for members in groups.values() {
        let account = &held[members[0]].0;
        share(&mut kept, members, quotas.of(&account.kind.of_namespace(&account.namespace)));
    }
    let sums = namespaces.values().map(|members| members.iter().map(|index| kept[*index].bytes).sum());
    let bytes = ceiling(sums.collect(), total);
    for members in namespaces.values() {
        share(&mut kept, members, Amount { items: i64::MAX, bytes });
    }

    let over = held.iter().zip(kept).filter(|((_, amount), kept)| amount != kept);
    over.map(|((account, _), kept)| (account.clone(), kept)).collect()
}

fn share(kept: &mut [Amount], members: &[usize], budget: Amount) {
    let sizes = |of: fn(&Amount) -> i64| members.iter().map(|index| of(&kept[*index])).collect();
    let most = Amount {
        items: ceiling(sizes(|it| it.items), budget.items),
        bytes: ceiling(sizes(|it| it.bytes), budget.bytes),
    };
    members.iter().for_each(|index| kept[*index] = kept[*index].min(most));
}

/// The highest bound under which `sizes` add up to no more than `budget`.
fn ceiling(mut sizes: Vec<i64>, mut budget: i64) -> i64 {
    sizes.sort_unstable();
    for (index, size) in sizes.iter().enumerate() {
        let even = budget / (sizes.len() - index) as i64;
        if *size > even {
            return even;
        }
        budget -= size;
    }
    i64::MAX
}

#[cfg(test)]
mod tests {
    use clap::{Args, Command, FromArgMatches};

    use super::*;
    use crate::usage::Kind;

    const MIB: i64 = 1 << 20;

    fn kept(held: &[(&str, i64)], total: i64) -> Vec<i64> {
        let flags = Quotas::augment_args(Command::new("")).get_matches_from(["", "--logs-quota=1000,160"]);
        let account = |(index, (namespace, mebibytes)): (usize, &(&str, i64))| {
            (Kind::Logs.of(namespace, &index.to_string()), Amount::one(mebibytes * MIB))
        };
        let held: Vec<_> = held.iter().enumerate().map(account).collect();
        let excess = excess(&held, &Quotas::from_arg_matches(&flags).unwrap(), total * MIB);
        let of = |it: &(Account, Amount)| excess.iter().find(|(over, _)| *over == it.0).unwrap_or(it).1.bytes / MIB;
        held.iter().map(of).collect()
    }

    #[test]
    fn a_function_that_logs_without_end_takes_nothing_from_the_others() {
        assert_eq!(kept(&[("a", 5000), ("a", 3), ("b", 9)], 1024), [10, 3, 9]);
    }

    #[test]
    fn a_full_namespace_takes_from_its_largest() {
        let held = [vec![("a", 10); 30], vec![("a", 1); 10], vec![("b", 10)]].concat();
        assert_eq!(kept(&held, 1024), [vec![5; 30], vec![1; 10], vec![10]].concat());
    }

    #[test]
    fn a_full_history_takes_from_the_largest_namespace_however_many_functions_it_has() {
        let held = [vec![("a", 4); 10], vec![("b", 10)]].concat();
        assert_eq!(kept(&held, 30), [vec![2; 10], vec![10]].concat());
    }
}
