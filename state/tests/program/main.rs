//! The real `fissile-state` program, before a stand-in for the router. Each test runs on both databases.
#![cfg(test)]

/// Makes two tests of each function, which is given a database.
macro_rules! on_both_databases {
    ($($test:ident),* $(,)?) => {
        mod sqlite {$(
            #[tokio::test]
            async fn $test() {
                super::$test(crate::databases::Database::sqlite()).await;
            }
        )*}
        mod postgres {$(
            #[tokio::test]
            async fn $test() {
                super::$test(crate::databases::Database::postgres()).await;
            }
        )*}
    };
}

mod calls;
mod databases;
mod dead_letters;
mod faults;
mod history;
mod keys;
mod rig;
mod router;
mod topics;
