//! `Members` must agree with the families' own constructors, row by row.

use mutua_densities::{
    Array, Binomial, Categorical, Column, Distribution, Family, FamilyName, Members, Normal,
};
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

/// A member of every family that fits in columns, in a small and a wide size.
fn likes() -> impl Iterator<Item = Distribution> {
    let sizes = |family: &'static FamilyName| [2, 19].map(|size| family.like(size).unwrap());
    Distribution::families().iter().filter(|family| family.name != "mixture").flat_map(sizes)
}

/// Rows near `like`. If `is_wild`, an entry of some rows is at or past the end of its range.
fn rows_near(like: &Distribution, count: usize, is_wild: bool, rng: &mut StdRng) -> Vec<Vec<f64>> {
    const WILD: [f64; 9] = [0.0, 1.0, -1e-310, -1.0, 0.5, 1e308, 3.0, f64::NAN, f64::INFINITY];
    let mut row = |_| {
        let mut row = like.parameters().to_vec();
        let first = usize::from(like.name() == "binomial");
        row[first..].iter_mut().for_each(|x| *x += 1e-3 * rng.random::<f64>());
        if is_wild && rng.random_bool(0.1) {
            let at = rng.random_range(0..row.len());
            row[at] = WILD[rng.random_range(0..WILD.len())];
        }
        row
    };
    (0..count).map(&mut row).collect()
}

fn by_column(like: &Distribution, rows: &[Vec<f64>]) -> Result<Members<'static>, Option<usize>> {
    let column = |k| rows.iter().map(|row| row[k]).collect::<Vec<_>>().into();
    Members::new(like.clone(), (0..rows[0].len()).map(column).collect()).map_err(|error| error.row)
}

fn assert_holds(members: &Members<'_>, expected: &[Distribution]) {
    assert_eq!(members.iter().collect::<Vec<_>>(), expected);
    if members.check_one_family().is_err() {
        return;
    }
    let (mut first, mut second) = (Vec::new(), Vec::new());
    let all = 0..expected.len();
    let (rows, columns) =
        (members.rows(all.clone(), &mut first), members.columns(all, &mut second));
    for (i, member) in expected.iter().enumerate() {
        let own = member.parameters().to_vec();
        assert_eq!(members.parameters(i).to_vec(), own);
        assert_eq!(rows[i * own.len()..][..own.len()], own);
        assert_eq!(columns.iter().map(|column| column[i]).collect::<Vec<_>>(), own);
    }
}

#[test]
fn rows_are_accepted_and_refused_as_the_constructor_does() {
    let (mut rng, mut refused) = (StdRng::seed_from_u64(1), 0);
    for like in likes() {
        for _ in 0..if like.parameters().len() > 100 { 1 } else { 8 } {
            let rows = rows_near(&like, 11, true, &mut rng);
            let expected: Result<Vec<_>, _> = (0..rows.len())
                .map(|i| like.with_parameters(&rows[i]).map_err(|_| Some(i)))
                .collect();
            let by_row = Members::from_rows(like.clone(), rows.concat()).map_err(|error| error.row);
            for found in [by_row, by_column(&like, &rows)] {
                match &expected {
                    Ok(expected) => assert_holds(&found.unwrap(), expected),
                    Err(row) => assert_eq!(found.err(), Some(*row), "{like}"),
                }
            }
            refused += usize::from(expected.is_err());
        }
    }
    assert!(refused > 100);
}

#[test]
fn parts_and_joins_keep_their_members() {
    let mut rng = StdRng::seed_from_u64(2);
    for like in likes().filter(|like| like.parameters().len() < 100) {
        let rows = rows_near(&like, 70, false, &mut rng);
        let all: Vec<_> = rows.iter().map(|row| like.with_parameters(row).unwrap()).collect();
        let forms = [
            by_column(&like, &rows).unwrap(),
            Members::from_rows(like.clone(), rows.concat()).unwrap(),
            Members::of(&all).unwrap(),
        ];
        let mut joined = Members::empty(like.clone());
        for (index, members) in forms.iter().enumerate() {
            assert_holds(&members.slice(3..9).into_owned(), &all[3..9]);
            assert_holds(&members.slice(70..70), &[]);
            assert_holds(&members.select(&[9, 2, 9]), &[9, 2, 9].map(|i| all[i].clone()));
            joined.append(&members.slice(23 * index..23 * (index + 1)));
        }
        joined.push(all[69].clone());
        assert_holds(&joined, &all);
    }
}

#[test]
fn entropies_and_densities_are_those_of_single_members() {
    let mut rng = StdRng::seed_from_u64(3);
    let is_close = |a: f64, b: f64| a == b || (a - b).abs() <= 1e-11 * b.abs().max(1.0);
    for like in likes().filter(|like| like.parameters().len() < 100) {
        let members = by_column(&like, &rows_near(&like, 11, false, &mut rng)).unwrap();
        let (mut points, width) = (like.sample(11, 1).unwrap(), like.support().width());
        points[0] = -0.5;
        let (entropies, each) =
            (members.entropies().unwrap(), members.ln_densities(&points).unwrap());
        let of_like = like.ln_densities_of(&points).unwrap();
        for (i, (member, point)) in members.iter().zip(points.chunks(width)).enumerate() {
            assert!(is_close(entropies[i], member.entropy().unwrap().value), "{member}");
            assert!(is_close(each[i], member.ln_density(point).unwrap()), "{member} at {point:?}");
            assert!(is_close(of_like[i], like.ln_density(point).unwrap()), "{like} at {point:?}");
        }
    }
}

#[test]
fn several_families_are_kept_apart() {
    let trials = vec![vec![3.0, 3.0, 4.0].into(), Column::constant(0.5)];
    let mut members =
        Members::<Distribution>::new(Binomial::new(9.0, 0.1).unwrap().into(), trials).unwrap();
    assert_eq!(members.check_one_family().unwrap_err().row, Some(2));
    assert!(members.slice(0..2).check_one_family().is_ok());
    members.push(Normal::STANDARD.into());
    assert_eq!(members.get(3), Normal::STANDARD.into());
    assert_eq!(members.get(2), Binomial::new(4.0, 0.5).unwrap().into());
}

#[test]
fn logits_that_underflow_keep_their_logarithms() {
    let logits = vec![0.0, 3_f64.ln(), f64::NEG_INFINITY, 0.0, -2000.0, 0.0];
    let members = Members::from_logits(3, logits).unwrap();
    assert!((members.parameters(0)[1] - 0.75).abs() < 1e-15 && members.original(0).is_none());
    let expected = -2000.0 - 2_f64.ln();
    assert!((members.select(&[1]).get(0).ln_density(&[1.0]).unwrap() - expected).abs() < 1e-12);
    assert_eq!(Members::from_logits(2, vec![0.0, 1.0, f64::NAN, 0.0]).unwrap_err().row, Some(1));

    let votes = Members::from_counts(2, vec![3.0, 1.0]).unwrap();
    assert_eq!(votes.get(0), Categorical::new(&[0.75, 0.25]).unwrap().into());
    assert_eq!(Members::from_counts(2, vec![3.0, 1.0, 0.0, 0.0]).unwrap_err().row, Some(1));
}

#[test]
fn arrays_may_have_any_strides_but_must_fit() {
    let family = FamilyName::find("multivariate_normal").unwrap();
    let means = [1.0, 3.0, 2.0, 4.0];
    let of = |covariances: &[f64], shape: &[usize]| {
        let means = Array::strided(&means, &[2, 2], &[1, 2]);
        let arrays = [("covariance", Array::new(covariances, shape)), ("mean", means)];
        family.members(arrays).map(Members::into_owned)
    };
    let nearly = of(&[1.0, 0.0, 0.0, 1.0, 2.0, 0.5 + 2e-9, 0.5, 1.0], &[2, 2, 2]).unwrap();
    assert_eq!(nearly.parameters(1)[..], [3.0, 4.0, 2.0, 0.5_f64.midpoint(0.5 + 2e-9), 1.0]);
    let skew = of(&[1.0, 0.0, 0.0, 1.0, 2.0, 0.6, 0.5, 1.0], &[2, 2, 2]).unwrap_err();
    assert!(skew.row == Some(1) && skew.to_string().contains("symmetric"));
    for shape in [&[2, 2, 2][..], &[3, 1, 1], &[1, 4], &[1, 1, 1], &[]] {
        assert!(of(&[1.0, 0.0, 0.0, 1.0], shape).is_err());
    }
}

#[test]
fn a_short_buffer_is_an_error_and_rand_can_draw() {
    let mut rng = StdRng::seed_from_u64(4);
    for like in likes() {
        let mut short = vec![0.0; like.support().width() - 1];
        assert!(like.draw(&mut rng, &mut short).unwrap_err().is_bad_input(), "{like}");
        let point: Vec<f64> = StdRng::seed_from_u64(5).sample(&like);
        assert_eq!(point, like.sample(1, 5).unwrap());
    }
}
