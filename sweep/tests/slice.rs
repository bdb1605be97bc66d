//! A quick slice of the sweep. The instruction set belongs to the process, so there is one test.

use mutua_numerics::InstructionSet;

#[test]
fn no_number_is_wrong_on_the_widest_instruction_set_or_the_portable_one() {
    for (seed, set) in [(1, InstructionSet::current()), (2, InstructionSet::Portable)] {
        InstructionSet::set_limit(set);
        let report = mutua_sweep::sweep(seed, 0..600);
        assert!(report.wrong.is_empty(), "on {set:?}: {:#?}", report.wrong);
        let right: u64 = report.kinds.values().map(|counts| counts.right).sum();
        assert!(right >= 570, "on {set:?}, too few were checked:\n{report}");
    }
}
