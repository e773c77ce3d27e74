//! How much memory a search may use, and how much of that is left for what can go to disk.

use std::path::Path;
use std::time::{Duration, Instant};

use super::Scratch;
use crate::diagnostic::{Diagnostic, ErrorKind, Result};

const DEFAULT_PERCENT: usize = 70;
const SAMPLE_PERIOD: Duration = Duration::from_millis(50);
/// Values may take this much under any budget, and [`VALUE_BYTES_PER_WORKER`] more for each worker.
const LEAST_VALUE_BYTES: usize = 64 << 20;
const VALUE_BYTES_PER_WORKER: usize = 4 << 20;

/// The memory that a search may use, and where it puts what does not fit.
#[derive(Clone, Debug, Default)]
pub struct Budget {
    /// In bytes. The default is a share of what the machine and the process's cgroups allow.
    pub memory: Option<usize>,
    pub scratch: Scratch,
}

pub struct Meter {
    budget: usize,
    /// The process's memory, less the stores', when it was last measured.
    overhead: usize,
    sampled: Instant,
}

fn number_in(path: &Path) -> Option<usize> {
    std::fs::read_to_string(path).ok()?.trim().parse().ok()
}

/// The least limit among the cgroups that `membership`, the text of `/proc/self/cgroup`, names, and their ancestors.
fn cgroup_limit(root: &Path, membership: &str) -> Option<usize> {
    let limit = |line: &str| {
        let (controllers, group) = line.split_once(':')?.1.split_once(':')?;
        let (mount, files): (_, &[&str]) = match controllers {
            "" => (root.to_path_buf(), &["memory.max", "memory.high"]),
            _ if controllers.split(',').any(|name| name == "memory") => {
                (root.join(controllers), &["memory.limit_in_bytes"])
            }
            _ => return None,
        };
        let groups = Path::new(group.trim_start_matches('/')).ancestors().map(|group| mount.join(group));
        groups.flat_map(|group| files.iter().filter_map(move |file| number_in(&group.join(file)))).min()
    };
    membership.lines().filter_map(limit).min()
}

fn system_number(name: libc::c_int) -> Option<usize> {
    // SAFETY: `sysconf` only returns a number, which is negative for a name that the system does not know.
    usize::try_from(unsafe { libc::sysconf(name) }).ok()
}

fn allowed_bytes() -> Option<usize> {
    let installed = system_number(libc::_SC_PHYS_PAGES)? * system_number(libc::_SC_PAGESIZE)?;
    let membership = std::fs::read_to_string("/proc/self/cgroup").unwrap_or_default();
    Some(cgroup_limit(Path::new("/sys/fs/cgroup"), &membership).map_or(installed, |limit| limit.min(installed)))
}

/// Resident memory, and how much of it files back. Only Linux tells.
fn resident_bytes() -> Option<(usize, usize)> {
    let (statm, page) = (std::fs::read_to_string("/proc/self/statm").ok()?, system_number(libc::_SC_PAGESIZE)?);
    let mut pages = statm.split(' ').skip(1).map(str::parse::<usize>);
    Some((pages.next()?.ok()? * page, pages.next()?.ok()? * page))
}

impl Meter {
    pub fn new(budget: &Budget) -> Meter {
        let budget = budget.memory.or_else(|| Some(allowed_bytes()? / 100 * DEFAULT_PERCENT));
        Meter { budget: budget.unwrap_or(usize::MAX / 100), overhead: 0, sampled: Instant::now() }
    }

    /// The values with the tables that intern them, and `kept` more bytes that cannot go to disk.
    fn fixed(kept: usize) -> usize {
        crate::value::bytes_in_use() / 3 * 4 + kept
    }

    /// What the stores, which now take `stored` bytes, may take together: at least a quarter of the budget.
    pub fn room(&mut self, stored: usize, kept: usize) -> usize {
        if self.sampled.elapsed() > SAMPLE_PERIOD {
            self.sampled = Instant::now();
            self.overhead = resident_bytes().map_or(0, |(all, mapped)| all.saturating_sub(mapped + stored));
        }
        self.budget.saturating_sub(self.overhead.max(Meter::fixed(kept))).max(self.budget / 4)
    }

    /// Do mapped files take the process past its budget?
    pub fn maps_too_much(&self) -> bool {
        resident_bytes().is_some_and(|(all, mapped)| all > self.budget && mapped > LEAST_VALUE_BYTES.max(all / 8))
    }

    /// Fails once what cannot go to disk leaves the stores less than their quarter.
    pub fn check(&self, kept: usize, workers: usize) -> Result<()> {
        if Meter::fixed(kept) <= (self.budget / 4 * 3).max(LEAST_VALUE_BYTES + workers * VALUE_BYTES_PER_WORKER) {
            return Ok(());
        }
        let [used, budget] = [Meter::fixed(kept), self.budget].map(|bytes| indicatif::HumanBytes(bytes as u64));
        let message = format!("out of memory: values, which cannot go to disk, take {used} of the budget of {budget}");
        Err(Diagnostic::new(ErrorKind::Incomplete, message).help("raise --memory"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_tightest_cgroup_counts_in_either_version() {
        let root = tempfile::tempdir().unwrap();
        for (file, text) in [
            ("jobs/memory.max", "3000\n"),
            ("jobs/one/memory.max", "max\n"),
            ("other/memory.max", "5\n"),
            ("memory/memory.limit_in_bytes", "2000\n"),
        ] {
            let path = root.path().join(file);
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(path, text).unwrap();
        }
        assert_eq!(cgroup_limit(root.path(), "0::/jobs/one\n"), Some(3000));
        assert_eq!(cgroup_limit(root.path(), "4:memory:/container\n1:cpu:/other\n0::/jobs\n"), Some(2000));
        assert_eq!(cgroup_limit(root.path(), "0::/\n"), None);
    }
}
