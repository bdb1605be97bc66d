use mutua_numerics::special::ln_gamma;
use mutua_numerics::{Mask, formula};
use mutua_symplectic::{Form, Function, Map, Real, Symbol, VectorField, random_points, residual};
use proptest::prelude::*;

use crate::{assert_fails, assert_holds, assert_refused, points, seeded};

/// Four generic functions of four variables.
fn generic(seed: u64) -> Map {
    let weights = random_points(&vec![-1.0..1.0; 4], 4, seed);
    Map::new(4, |x| {
        let entry = |w: &Vec<f64>| {
            (w[0] * x[0] + x[1] * x[2]).sin() + w[1] * x[3] * (w[2] * x[0]).exp() + w[3] / x[1]
        };
        weights.iter().map(entry).collect::<Vec<_>>()
    })
}

fn field(seed: u64) -> VectorField {
    VectorField::new(4, |x| generic(seed).apply(x))
}

fn one_form(seed: u64) -> Form {
    Form::new(4, |x| [[0], [1], [2], [3]].into_iter().zip(generic(seed).apply(x)))
}

fn two_form(seed: u64) -> Form {
    Form::new(4, |x| [[0, 1], [3, 1], [2, 3], [2, 0]].into_iter().zip(generic(seed).apply(x)))
}

proptest! {
    #![proptest_config(seeded(4))]

    #[test]
    fn d_squares_to_zero_and_obeys_leibniz(seed in 0..1000_u64) {
        let (a, b) = (one_form(seed), two_form(seed + 1));
        assert_holds(a.d().d().size(&points(4)));
        let expanded = a.d().wedge(&b).plus(&a.wedge(&b.d()).scaled(-1.0));
        assert_holds(a.wedge(&b).d().residual(&expanded, &points(4)));
        assert_fails(b.d().size(&points(4)));
    }

    #[test]
    fn pull_back_commutes_with_d_and_wedge(seed in 0..1000_u64) {
        let (a, b) = (one_form(seed), two_form(seed + 1));
        let map = Map::new(3, |x| [x[0] * x[1], x[2].exp(), x[1].sqrt() - x[0], x[0] / x[2]]);
        assert_holds(b.d().pull_back(&map).residual(&b.pull_back(&map).d(), &points(3)));
        let product = a.pull_back(&map).wedge(&b.pull_back(&map));
        assert_holds(a.wedge(&b).pull_back(&map).residual(&product, &points(3)));
    }

    #[test]
    fn the_bracket_obeys_jacobi_and_cartan(seed in 0..1000_u64) {
        let [x, y, z] = [0, 1, 2].map(|k| field(seed + k));
        let right = VectorField::new(4, |at| {
            let first = x.bracket(&y).bracket(&z).apply(at);
            first.into_iter().zip(y.bracket(&x.bracket(&z)).apply(at)).map(|(a, b)| a + b)
        });
        assert_holds(x.bracket(&y.bracket(&z)).residual(&right, &points(4)));

        let form = two_form(seed + 3);
        let swapped = form.lie_derivative(&x).interior(&y).scaled(-1.0);
        let commutator = form.interior(&y).lie_derivative(&x).plus(&swapped);
        assert_holds(form.interior(&x.bracket(&y)).residual(&commutator, &points(4)));
    }
}

#[test]
fn the_area_of_the_plane_is_r_dr_dtheta() {
    let polar = Map::new(2, |x| [x[0] * x[1].cos(), x[0] * x[1].sin()]);
    let area = Form::new(2, |_| [([1, 0], (-1.0).into())]).pull_back(&polar);
    assert!((area.at(&[3.0, 0.7]).unwrap()[&vec![0, 1]] - 3.0).abs() < 1e-15);
}

#[test]
fn a_generic_formula_is_differentiated_like_a_closure() {
    let function = Function::from_formula(1, &formula!(|x| ln_gamma(x[0])));
    // ψ(1) = −γ, and ψ(30) = H₂₉ − γ.
    let harmonic: f64 = (1..30).map(|k| 1.0 / f64::from(k)).sum();
    let slopes = [1.0, 30.0].map(|x| function.d().at(&[x]).unwrap()[&vec![0]]);
    assert_holds(residual(&slopes, &[-f64::euler_gamma(), harmonic - f64::euler_gamma()]));
}

#[test]
fn a_mistake_is_the_error_of_the_first_evaluation() {
    let (plane, space) = (Form::new(2, |x| [([0], x[1])]), one_form(1));
    assert_refused(plane.wedge(&space).d().size(&points(2)), "dimension is 2 where 4");
    assert_refused(space.pull_back(&Map::identity(2)).size(&points(2)), "dimension is 2 where 4");
    assert_refused(plane.interior(&field(1)).size(&points(2)), "dimension");
    assert_refused(plane.plus(&plane.d()).size(&points(2)), "degree 2 where 1");
    assert_refused(Form::new(2, |x| [([2], x[0])]).size(&points(2)), "no coordinate 2");
    assert_refused(VectorField::new(2, |x| [x[0]]).at(&[1.0, 1.0]), "dimension is 1 where 2");
    assert_refused(plane.size(&[]), "at least one point");
    assert_refused(plane.size(&[vec![f64::NAN, 1.0]]), "finite");
    assert_refused(Function::new(1, |x| x[0].ln()).at(&[-1.0]), "not a finite number");

    let mut escaped = Symbol::zero();
    Function::new(1, |x| {
        escaped = x[0];
        x[0]
    });
    assert_refused(Function::new(1, |x| x[0] + escaped).at(&[1.0]), "outside the closure");
}

#[test]
fn a_loop_that_depends_on_the_point_is_refused() {
    let endless = Function::new(1, |x| {
        let mut value = x[0];
        while value.below(10.0).any() {
            value += Symbol::one();
        }
        value
    });
    assert_refused(endless.at(&[1.0]), "the limit is");
}
