//! Annotators and items, on simulated crowds.

use mutua_learning::crowd::Crowd;
use mutua_learning::groups::LabelAnswer;
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use super::*;

struct Simulated {
    classes: usize,
    truths: Vec<u32>,
    votes: Vec<u32>,
    annotators: Vec<u32>,
    ends: Vec<usize>,
}

/// 300 items, each with the votes of seven of twelve annotators. `vote` gets the annotator, the truth,
/// a number that all the item's voters share, and one of its own; both are uniform on [0, 1).
fn simulate(
    classes: usize,
    truth: impl Fn(f64) -> u32,
    vote: impl Fn(u32, u32, f64, f64) -> u32,
) -> Simulated {
    let mut rng = StdRng::seed_from_u64(5);
    let ends = (1..=300).map(|item| 7 * item).collect();
    let mut crowd = Simulated { classes, truths: vec![], votes: vec![], annotators: vec![], ends };
    for _ in 0..300 {
        let (truth, shared, first) = (truth(rng.random()), rng.random(), rng.random_range(0..12));
        crowd.truths.push(truth);
        for who in (0..7).map(|seat| (first + 5 * seat) % 12) {
            crowd.annotators.push(who);
            crowd.votes.push(vote(who, truth, shared, rng.random()));
        }
    }
    crowd
}

impl Simulated {
    fn learn(&self) -> Crowd {
        Crowd::learn(&self.votes, self.classes, &self.annotators, None, &self.ends).unwrap()
    }

    /// The accuracy, that of the majority, and the mean confidence.
    fn scores(&self) -> [f64; 3] {
        let (crowd, mut sums) = (self.learn(), [0.0; 3]);
        for (item, (votes, &truth)) in self.votes.chunks(7).zip(&self.truths).enumerate() {
            let count = |class| votes.iter().filter(|&&vote| vote as usize == class).count() as f64;
            let counts: Vec<f64> = (0..self.classes).map(count).collect();
            let class = LabelAnswer::leading_class(crowd.probabilities(item));
            assert_near(crowd.probabilities(item).iter().sum(), 1.0, 1e-12);
            sums[0] += f64::from(class == truth as usize);
            sums[1] += f64::from(LabelAnswer::leading_class(&counts) == truth as usize);
            sums[2] += crowd.probabilities(item)[class];
        }
        sums.map(|sum| sum / 300.0)
    }
}

/// Five annotators are right nine times in ten, and the rest guess among three classes.
fn with_guessers() -> Simulated {
    simulate(
        3,
        |u| (3.0 * u) as u32,
        |who, truth, _, u| match who {
            ..5 => (truth + u32::from(u > 0.9) + u32::from(u > 0.95)) % 3,
            _ => (3.0 * u) as u32,
        },
    )
}

#[test]
fn guessers_are_found_out_and_the_confidence_is_earned() {
    let crowd = with_guessers();
    let [accuracy, majority, confidence] = crowd.scores();
    assert!(accuracy > majority + 0.08, "{accuracy} against {majority}");
    assert_within(confidence, accuracy, 0.1);
    for (who, annotator) in crowd.learn().annotators.iter().enumerate() {
        assert_within(annotator.accuracy, if who < 5 { 0.9 } else { 1.0 / 3.0 }, 0.13);
    }
}

#[test]
fn a_rare_class_and_errors_that_go_together_cost_nothing_against_the_majority() {
    let rare = simulate(
        2,
        |u| u32::from(u < 0.08),
        |who, truth, _, u| truth ^ u32::from(u < 0.05 + 0.03 * f64::from(who)),
    );
    // A third of the negative items look positive to one voter in three.
    let lured = simulate(
        2,
        |u| u32::from(u < 0.25),
        |_, truth, shared, u| {
            u32::from(
                u < if truth == 1 {
                    0.85
                } else if shared < 0.33 {
                    0.3
                } else {
                    0.03
                },
            )
        },
    );
    // Four annotators copy one guess.
    let clique = simulate(
        2,
        |u| u32::from(u < 0.5),
        |who, truth, shared, u| {
            if who % 3 == 0 { u32::from(shared < 0.5) } else { truth ^ u32::from(u < 0.12) }
        },
    );
    for crowd in [rare, lured, clique] {
        let [accuracy, majority, _] = crowd.scores();
        assert!(accuracy > majority - 0.015, "{accuracy} against {majority}");
    }
}

#[test]
fn annotators_who_are_seen_once_leave_the_shares_and_a_second_item_moves_them_little() {
    let votes = [0, 0, 1, 1, 1, 0];
    let strangers = Crowd::learn(&votes, 2, &[0, 1, 2, 3, 4, 5], None, &[3, 6]).unwrap();
    assert!(!strangers.is_learned);
    assert_eq!(strangers.probabilities(0), [2.0 / 3.0, 1.0 / 3.0]);
    let acquainted = Crowd::learn(&votes, 2, &[0, 1, 2, 0, 1, 2], None, &[3, 6]).unwrap();
    assert!(acquainted.is_learned);
    assert_within(acquainted.probabilities(0)[0], 2.0 / 3.0, 0.05);
}

#[test]
fn names_and_order_change_nothing() {
    let crowd = with_guessers();
    let renamed = Simulated {
        votes: crowd.votes.iter().rev().map(|class| 2 - class).collect(),
        annotators: crowd.annotators.iter().rev().map(|who| 11 - who).collect(),
        ..with_guessers()
    };
    let (crowd, renamed) = (crowd.learn(), renamed.learn());
    for item in 0..300 {
        assert_within(crowd.probabilities(item)[0], renamed.probabilities(299 - item)[2], 1e-9);
    }
}

#[test]
fn votes_that_do_not_fit_are_refused() {
    assert!(Crowd::learn(&[0, 2], 2, &[0, 1], None, &[2]).is_err());
    assert!(Crowd::learn(&[0, 1], 2, &[0, 1], None, &[3]).is_err());
    assert!(Crowd::learn(&[0, 1], 2, &[0, 1], Some(&[0.0, 0.0]), &[2]).is_err());
    assert!(Crowd::learn(&[], 2, &[], None, &[]).is_err());
}
