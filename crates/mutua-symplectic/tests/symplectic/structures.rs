use mutua_symplectic::{
    Contact, Correspondence, Form, Function, Map, Poisson, Real, Submanifold, Symbol, Symplectic,
    VectorField, random_points, residual,
};

use crate::{assert_fails, assert_holds, assert_refused, points};

/// The canonical form in curved coordinates, where every coefficient varies.
fn curved() -> Symplectic {
    let map = Map::new(4, |x| {
        [x[0] + 0.1 * x[1] * x[3], x[1].exp(), x[2] * x[0], x[3] + 0.2 * (x[2] + x[0]).sin()]
    });
    Symplectic::new(Symplectic::canonical(2).form().pull_back(&map)).unwrap()
}

#[test]
fn a_hamiltonian_field_solves_hamiltons_equation_and_preserves_the_form() {
    let (omega, energy) = (curved(), Function::new(4, |x| x[0] * x[3].square() + x[1] / x[2]));
    let field = omega.hamiltonian_field(&energy);
    assert_holds(omega.closed_residual(&points(4)));
    assert_holds(omega.form().interior(&field).residual(&energy.d().scaled(-1.0), &points(4)));
    assert_holds(omega.form().lie_derivative(&field).size(&points(4)));
    assert_holds(omega.poisson().hamiltonian_field(&energy).residual(&field, &points(4)));
    assert_holds(omega.poisson().jacobi_residual(&points(4)));
}

#[test]
fn elimination_pivots_anew_at_each_point() {
    // The coefficient of dx₀ ∧ dx₁ vanishes at x₀ = 0, where the form is still non-degenerate.
    let form = Form::new(4, |x| [([0, 1], x[0]), ([0, 2], Real::one()), ([1, 3], Real::one())]);
    let energy = Function::new(4, |x| x[1] + x[2] * x[3]);
    let field = Symplectic::new(form.clone()).unwrap().hamiltonian_field(&energy);
    let places = [0.0, 1e-18, 1e9].map(|x| vec![x, 1.0, 2.0, 3.0]);
    assert_holds(form.interior(&field).residual(&energy.d().scaled(-1.0), &places));
}

#[test]
fn a_form_that_is_not_closed_breaks_jacobi() {
    let form = Form::new(4, |x| [([0, 1], x[2]), ([2, 3], Real::one())]);
    let omega = Symplectic::new(form).unwrap();
    assert_fails(omega.closed_residual(&points(4)));
    assert_fails(omega.poisson().jacobi_residual(&points(4)));
    assert_refused(Symplectic::new(Form::new(3, |x| [([0, 1], x[0])])), "even");
    let degenerate = Symplectic::new(Form::new(4, |x| [([0, 1], x[0])])).unwrap();
    assert_eq!(degenerate.form().rank_at(&[1.0; 4]), Ok(2));
    assert_refused(
        degenerate.hamiltonian_field(&Function::new(4, |x| x[2])).at(&[1.0; 4]),
        "finite",
    );
}

#[test]
fn the_rigid_body_has_its_bracket_and_its_casimir() {
    let rotations = Poisson::new(3, |x| [([0, 1], x[2]), ([1, 2], x[0]), ([2, 0], x[1])]);
    let [a, b, c] = [0, 1, 2].map(|i| Function::new(3, |x| x[i]));
    assert_holds(rotations.bracket(&a, &b).residual(&c, &points(3)));
    let length = Function::new(3, |x| x.iter().map(|x| x.square()).sum());
    assert_holds(rotations.hamiltonian_field(&length).as_map().size(&points(3)));
}

#[test]
fn a_liouville_field_is_dual_to_a_primitive() {
    let omega = Symplectic::canonical(1);
    let field = omega.liouville_field(&Form::new(2, |x| [([0], x[1])]));
    assert_eq!(field.at(&[2.0, 3.0]).unwrap(), [0.0, 3.0]);
    assert_holds(omega.liouville_residual(&field, &points(2)));
    assert_fails(omega.liouville_residual(&field.scaled(2.0), &points(2)));
}

#[test]
fn a_contact_field_is_the_shadow_of_a_hamiltonian_one() {
    let torus = Contact::new(Form::new(3, |x| [([0], x[2].cos()), ([1], x[2].sin())])).unwrap();
    let reeb = VectorField::new(3, |x| [x[2].cos(), x[2].sin(), Real::zero()]);
    assert_holds(torus.reeb_field().residual(&reeb, &points(3)));
    assert_holds(
        torus.volume().residual(&Form::new(3, |_| [([1, 0, 2], Real::one())]), &points(3)),
    );

    let h = Function::new(3, |x| x[0] * x[1] + x[2].exp());
    let field = torus.hamiltonian_field(&h);
    assert_holds(torus.contact_field_residual(&field, &points(3)));
    assert_fails(torus.contact_field_residual(&VectorField::new(3, |x| [x[0]; 3]), &points(3)));
    let lifted = Function::new(4, |x| x[0].exp() * h.apply(&x[1..]));
    let above = torus.symplectisation().hamiltonian_field(&lifted);
    assert_holds(above.related_residual(&Map::new(4, |x| x[1..].to_vec()), &field, &points(4)));
}

#[test]
fn submanifolds_are_told_apart() {
    let (omega, seeds) = (Symplectic::canonical(2), points(4));
    let torus = Submanifold::zero_set(Map::new(4, |x| {
        [x[0].square() + x[2].square() - 1.0, 1e-14 * (x[1].square() + x[3].square() - 2.0)]
    }));
    assert_holds(torus.lagrangian_residual(&omega, &seeds));

    let sphere =
        Submanifold::zero_set(Map::new(
            4,
            |x| [x.iter().map(|x| x.square()).sum::<Symbol>() - 4.0],
        ));
    assert_eq!(sphere.dimension_near(&seeds[0]), Ok(3));
    assert_holds(sphere.coisotropic_residual(&omega.poisson(), &seeds));
    assert_fails(sphere.lagrangian_residual(&omega, &seeds));
    let rotation = VectorField::new(4, |x| [-x[1], x[0], Real::zero(), Real::zero()]);
    assert_holds(sphere.tangency_residual(&rotation, &seeds));
    assert_fails(torus.tangency_residual(&rotation, &seeds));

    let curve = Submanifold::image(Map::new(1, |t| [t[0], t[0].exp(), t[0].sin(), t[0]]));
    assert_holds(curve.isotropic_residual(&omega, &points(1)));
    assert_fails(curve.lagrangian_residual(&omega, &points(1)));
    let empty = Submanifold::zero_set(Map::new(4, |x| [x[0].square() + 1.0]));
    assert_refused(empty.lagrangian_residual(&omega, &seeds), "did not converge");
}

#[test]
fn an_equation_that_always_holds_constrains_nothing() {
    let curve = Submanifold::zero_set(Map::new(3, |x| {
        [x[0] / x[1] + x[2] * x[1], x[1] * x[1].recip() - 1.0, x[1] - 1.25]
    }));
    let along = VectorField::new(3, |x| [x[1].square(), Real::zero(), (-1.0).into()]);
    let seeds = random_points(&vec![0.5..2.0; 3], 100, 1);
    assert!(seeds.iter().all(|seed| curve.dimension_near(seed) == Ok(1)));
    assert_holds(curve.tangency_residual(&along, &seeds));
}

#[test]
fn the_one_jet_of_a_function_is_legendrian() {
    let jet = |scale: f64| {
        Submanifold::image(Map::new(2, |q| [q[0], q[1], q[1], q[0], scale * q[0] * q[1]]))
    };
    let contact = Contact::canonical(2);
    assert_holds(jet(1.0).legendrian_residual(&contact, &points(2)));
    assert_fails(jet(1.1).legendrian_residual(&contact, &points(2)));
    let line =
        Submanifold::image(Map::new(1, |q| [q[0], q[0], Real::zero(), Real::zero(), Real::zero()]));
    assert_holds(line.integral_residual(&contact, &points(1)));
    assert_fails(line.legendrian_residual(&contact, &points(1)));
}

#[test]
fn correspondences_compose_even_when_they_are_not_maps() {
    let (space, plane) = (Symplectic::canonical(2), Symplectic::canonical(1));
    // Reduction by q₂: the set p₂ = 0 goes to (q₁, p₁).
    let graph = Submanifold::zero_set(Map::new(6, |x| [x[3], x[4] - x[0], x[5] - x[2]]));
    let reduction = Correspondence::new(&space, &plane, graph).unwrap();
    let squeeze = |factor: f64| {
        Correspondence::graph(
            &plane,
            &plane,
            &Map::new(2, |x| [x[0].exp(), factor * x[1] / x[0].exp()]),
        )
        .unwrap()
    };
    let composed = reduction.then(&squeeze(1.0)).unwrap();
    assert_holds(composed.lagrangian_residual(&points(8)));
    assert_fails(reduction.then(&squeeze(2.0)).unwrap().lagrangian_residual(&points(8)));
    assert_holds(reduction.then(&reduction.transpose()).unwrap().lagrangian_residual(&points(12)));

    let partner = composed.partner(&[1.0, 5.0, 2.0, 0.0], &points(8)[0]).unwrap();
    assert_holds(residual(&partner, &[1_f64.exp(), 2.0 / 1_f64.exp()]));
    assert_refused(composed.partner(&[1.0, 5.0, 2.0, 1.0], &points(8)[0]), "did not converge");
    assert_refused(composed.then(&reduction), "dimension");
}
