//! Every job, timed by criterion.

use std::time::Instant;

use criterion::{Criterion, SamplingMode};
use mutua::numerics::InstructionSet;
use mutua_benches::jobs::{self, Across};
use mutua_benches::on_threads;

/// The ways to run a job: a name, the widest instructions, and the number of threads.
fn variants(across: Across) -> Vec<(String, InstructionSet, usize)> {
    let (widest, cores) = (InstructionSet::Avx512, rayon::current_num_threads());
    match across {
        Across::Nothing => vec![("threads=1".into(), widest, 1)],
        Across::Lanes => {
            vec![("scalar".into(), InstructionSet::Portable, 1), ("simd".into(), widest, 1)]
        }
        Across::Threads => {
            let counts = (1..=cores).filter(|&count| count.is_power_of_two() || count == cores);
            counts.map(|count| (format!("threads={count}"), widest, count)).collect()
        }
    }
}

fn main() {
    let mut criterion = Criterion::default().sample_size(10).nresamples(1001).configure_from_args();
    for job in jobs::all() {
        let mut group = criterion.benchmark_group(&job.name);
        group.sampling_mode(SamplingMode::Flat);
        // Prepared at first use, so that a job which the filter leaves out costs nothing.
        let mut work = None;
        for (variant, instructions, threads) in variants(job.across) {
            group.bench_function(variant, |bencher| {
                InstructionSet::set_limit(instructions);
                let work = work.get_or_insert_with(|| job.prepare());
                bencher.iter_custom(|times| {
                    on_threads(threads, || {
                        let start = Instant::now();
                        (0..times).for_each(|_| work());
                        start.elapsed()
                    })
                });
            });
        }
    }
}
