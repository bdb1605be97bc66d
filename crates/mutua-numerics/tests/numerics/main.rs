//! The numerics against outside values and against their laws.

mod bounds;
mod derivatives;
mod outside_values;
mod roots_and_matrices;
mod vectors;

use mutua_numerics::{Formula, InstructionSet, Kernel, Lanes};
use proptest::test_runner::{Config, RngSeed};

fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(2), failure_persistence: None, ..Config::default() }
}

/// The formula at `x` on each instruction set of this processor, from the lane at one end of a
/// vector whose other lanes hold 1.
fn on_every_instruction_set(formula: &impl Formula, x: &[f64]) -> Vec<f64> {
    struct FirstLane<'a, F>(&'a F, &'a [f64]);
    impl<F: Formula> Kernel for FirstLane<'_, F> {
        type Output = f64;

        #[inline(always)]
        fn run<L: Lanes>(self) -> f64 {
            let mut lanes = Vec::new();
            for &x in self.1 {
                lanes.push(L::load_padded(&[x, 1.0]));
            }
            let mut first = [0.0];
            self.0.evaluate(&lanes).store_truncated(&mut first);
            first[0]
        }
    }
    InstructionSet::ALL
        .into_iter()
        .filter(|set| set.is_available())
        .map(|set| set.run(FirstLane(formula, x)))
        .collect()
}
