//! A quick slice of the sweep. The instruction set belongs to the process, so there is one test.

use mutua_numerics::InstructionSet;

/// The hardest of seed 1's million: far second peaks, double crossings, and errors that are easily understated.
const HARD: [u64; 37] = [
    13_576, 125_127, 165_823, 195_752, 197_372, 256_770, 286_527, 287_236, 290_743, 296_059,
    312_906, 336_979, 374_430, 383_075, 391_472, 459_331, 462_966, 472_023, 491_664, 495_500,
    513_930, 537_347, 556_525, 582_364, 609_901, 621_874, 622_622, 635_611, 641_645, 643_315,
    685_100, 685_333, 734_615, 796_997, 802_302, 846_454, 999_480,
];

/// Seed 20270102's: steep crossings, far means, and pairs with two geodesics.
const ALSO_HARD: [u64; 14] = [
    32_300, 97_310, 131_388, 204_192, 369_613, 491_558, 520_832, 548_132, 643_232, 686_847,
    688_917, 692_384, 763_114, 859_935,
];

/// Seed 20270103's: Rényi's integrand peaks where one component of `q` takes over from another.
const AT_CROSSINGS: [u64; 2] = [291_611, 349_533];

#[test]
fn no_number_is_wrong_on_the_widest_instruction_set_or_the_portable_one() {
    for (seed, cases) in [(1, &HARD[..]), (20_270_102, &ALSO_HARD), (20_270_103, &AT_CROSSINGS)] {
        let check = |&case: &u64| mutua_sweep::sweep(seed, case..case + 1).wrong;
        let wrong: Vec<_> = cases.iter().flat_map(check).collect();
        assert!(wrong.is_empty(), "{wrong:#?}");
    }

    for (seed, set) in [(1, InstructionSet::current()), (2, InstructionSet::Portable)] {
        InstructionSet::set_limit(set);
        let report = mutua_sweep::sweep(seed, 0..600);
        assert!(report.wrong.is_empty(), "on {set:?}: {:#?}", report.wrong);
        let right: u64 = report.kinds.values().map(|counts| counts.right).sum();
        assert!(right >= 570, "on {set:?}, too few were checked:\n{report}");
    }
}
