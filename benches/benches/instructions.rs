//! The kernels' instruction counts, which have no noise. Valgrind runs AVX2 but not AVX-512.
#![expect(missing_docs, reason = "gungraun's macros make public items")]

use gungraun::{library_benchmark, library_benchmark_group, main};
use mutua_benches::jobs::{self, Work};

fn prepare(name: &str) -> Work {
    // Only the calling thread's instructions are counted, so it must do all the work.
    let pool = rayon::ThreadPoolBuilder::new().num_threads(1).use_current_thread();
    pool.build_global().expect("no pool has been started");
    let job = jobs::all().into_iter().find(|job| job.name == name);
    let mut work = job.unwrap_or_else(|| panic!("no job is called {name}")).prepare();
    work(); // Tables that are built at first use are not the kernel's cost.
    work
}

#[library_benchmark(setup = prepare)]
#[bench::exp("numerics/4096 exp")]
#[bench::ln("numerics/4096 ln")]
#[bench::ln_gamma("numerics/4096 ln_gamma")]
#[bench::quadrature("quadrature/16 mixture integrands")]
#[bench::half_plane("cubature/10 normal_rows")]
#[bench::simplex("cubature/500 simplex_rows")]
#[bench::mixtures("numeric KL/16 mixtures")]
#[bench::student("numeric KL/16 student")]
#[bench::positive("numeric KL/16 positive")]
#[bench::closed_kl("closed KL/16 gamma")]
#[bench::pairwise_product("pairwise/1000 mvn8")]
#[bench::pairwise_direct("pairwise/1000 far_normal")]
#[bench::beta_distance("distance/16 beta_distance")]
#[bench::normal_distance("distance/16 mvn2")]
#[bench::summary("summary/1000000 normal_rows")]
#[bench::learn("learn/13 normal")]
fn kernel(mut work: Work) -> Work {
    work();
    work
}

library_benchmark_group!(name = kernels, benchmarks = [kernel]);
main!(library_benchmark_groups = kernels);
