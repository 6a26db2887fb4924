//! How many plans this machine can run at once.

use std::num::NonZero;
use std::path::Path;

use sysinfo::System;

/// A plan spends most of its time waiting for the cloud.
const PLANS_PER_CORE: usize = 4;
/// An ordinary plan with the AWS provider: the engine and one provider process, with room for a second.
const BYTES_PER_PLAN: u64 = 1536 << 20;
/// Beyond this a cloud's rate limits give way before the machine does.
const MOST_PLANS: usize = 32;

/// The number of workers when the configuration names none.
pub fn default_concurrency() -> usize {
    // The standard library already honours CPU quotas and affinity.
    let cores = std::thread::available_parallelism().map_or(1, NonZero::get);
    let mut system = System::new();
    system.refresh_memory();
    let membership = std::fs::read_to_string("/proc/self/cgroup").unwrap_or_default();
    let limit = cgroup_memory_limit(&membership, Path::new("/sys/fs/cgroup"));
    concurrency(cores, system.available_memory().min(limit.unwrap_or(u64::MAX)))
}

fn concurrency(cores: usize, memory: u64) -> usize {
    let fit = usize::try_from(memory / BYTES_PER_PLAN).unwrap_or(usize::MAX);
    (cores * PLANS_PER_CORE).min(fit).clamp(1, MOST_PLANS)
}

/// The tightest limit on our cgroup or one above it. sysinfo reads only the top one, and so misses systemd's.
fn cgroup_memory_limit(membership: &str, mount: &Path) -> Option<u64> {
    let groups = membership.lines().filter_map(|line| match line.splitn(3, ':').collect::<Vec<_>>()[..] {
        [_, "", group] => Some((mount.to_owned(), group, "memory.max")),
        [_, "memory", group] => Some((mount.join("memory"), group, "memory.limit_in_bytes")),
        _ => None,
    });
    groups
        .flat_map(|(top, group, file)| {
            Path::new(group.trim_start_matches('/')).ancestors().map(move |group| top.join(group).join(file))
        })
        .filter_map(|file| std::fs::read_to_string(file).ok()?.trim().parse().ok())
        .min()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_scarcer_of_cores_and_memory_decides() {
        assert_eq!(concurrency(2, 24 << 30), 8);
        assert_eq!(concurrency(16, 4 << 30), 2);
        assert_eq!(concurrency(1, 512 << 20), 1);
        assert_eq!(concurrency(96, 768 << 30), MOST_PLANS);
    }

    #[test]
    fn the_tightest_cgroup_limit_counts() {
        let mount = tempfile::tempdir().unwrap();
        for (file, limit) in [
            ("system.slice/memory.max", "4000\n"),
            ("system.slice/planwatch.service/memory.max", "max\n"),
            ("memory/memory.limit_in_bytes", "3000\n"),
        ] {
            let file = mount.path().join(file);
            std::fs::create_dir_all(file.parent().unwrap()).unwrap();
            std::fs::write(file, limit).unwrap();
        }
        let limit = |membership| cgroup_memory_limit(membership, mount.path());
        assert_eq!(limit("0::/system.slice/planwatch.service\n"), Some(4000));
        // A version 1 container sees the host's name for its group, and the group itself at the top.
        assert_eq!(limit("5:cpu:/docker/abc\n4:memory:/docker/abc\n"), Some(3000));
        assert_eq!(limit("0::/user.slice\n"), None);
        assert_eq!(limit(""), None);
    }
}
