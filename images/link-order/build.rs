//! The build script of the operator, the router, the store and `state`. It links the functions that run side by side.
//!
//! The kernel maps a program's code in blocks of 64 KiB or more. Most of the code never runs, but in the compiler's
//! order nearly every block holds some that does, and so becomes resident.
//!
//! `make link-order` writes each program's list of symbols. A stale list costs memory, and breaks nothing.

use std::{collections::BTreeSet, env, error::Error, fs, path::Path, process::Command};

fn main() -> Result<(), Box<dyn Error>> {
    let list = format!("../images/link-order/{}.txt.gz", env::var("CARGO_PKG_NAME")?);
    println!("cargo::rerun-if-changed={list}");
    if env::var("PROFILE")? != "release" || !links_with_lld()? {
        return Ok(());
    }
    let unpacked = Command::new("gzip").args(["--decompress", "--stdout", &list]).output()?;
    if !unpacked.status.success() {
        return Err(format!("cannot read {list}: {}", String::from_utf8_lossy(&unpacked.stderr)).into());
    }
    let (symbols, folder) = (String::from_utf8(unpacked.stdout)?, env::var("OUT_DIR")?);
    let (order, script) = (Path::new(&folder).join("order.txt"), Path::new(&folder).join("hot.ld"));
    fs::write(&order, &symbols)?;
    fs::write(&script, linker_script(&symbols))?;
    println!("cargo::rustc-link-arg-bins=-Wl,--no-warn-symbol-ordering,--symbol-ordering-file={}", order.display());
    println!("cargo::rustc-link-arg-bins=-T{}", script.display());
    // A program reads all its relocations at its start, and packed ones are a hundredth of the size.
    if reads_packed_relocations()? {
        println!("cargo::rustc-link-arg-bins=-Wl,-z,pack-relative-relocs");
    }
    Ok(())
}

/// GNU ld takes no such list. Rust uses LLD on this one target, and only where it ships its own, as rustup's does.
fn links_with_lld() -> Result<bool, Box<dyn Error>> {
    let libraries = Command::new(env::var("RUSTC")?).args(["--print", "target-libdir"]).output()?.stdout;
    let lld = Path::new(str::from_utf8(&libraries)?.trim()).join("../bin/gcc-ld");
    Ok(env::var("TARGET")? == "x86_64-unknown-linux-gnu" && lld.exists())
}

/// With a C library older than 2.36, the program would crash as it starts.
fn reads_packed_relocations() -> Result<bool, Box<dyn Error>> {
    let version = String::from_utf8(Command::new("getconf").arg("GNU_LIBC_VERSION").output()?.stdout)?;
    let minor = version.trim().strip_prefix("glibc 2.").and_then(|minor| minor.parse::<u32>().ok());
    Ok(minor >= Some(36) && env::var("HOST")? == env::var("TARGET")?)
}

/// Gathers the same functions by name alone, since a new compiler or dependency changes the hash in their symbols.
/// That also takes in the other instances of a generic function, so it saves less than an exact list.
fn linker_script(symbols: &str) -> String {
    let names: BTreeSet<_> = symbols.lines().filter_map(without_hash).collect();
    let sections: Vec<_> = names.iter().map(|name| format!(".text.{name}* .text.unlikely.{name}*")).collect();
    format!("SECTIONS {{ .text.hot : {{ *({}) }} }} INSERT BEFORE .text;", sections.join("\n"))
}

/// A Rust symbol is `_ZN`, its path, `17h`, and a hash.
fn without_hash(symbol: &str) -> Option<&str> {
    symbol.rfind("17h").filter(|_| symbol.starts_with("_ZN")).map(|at| &symbol[..at + "17h".len()])
}
