//! Naming the machine that a measurement was made on.

/// The processor's model where the system tells it, its architecture and its number of cores.
pub(crate) fn name() -> String {
    let description = std::fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
    let model =
        description.lines().find_map(|line| line.strip_prefix("model name")?.split(':').nth(1));
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    format!("{} ({}, {cores} cores)", model.unwrap_or("a processor").trim(), std::env::consts::ARCH)
}
