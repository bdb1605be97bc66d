//! A family that has only the required methods gets the same answers as the built-in one.

use mutua_manifold::densities::{Distribution, Family, Numbers, Parameter, Real};
use mutua_manifold::{Field, Result, Space, distance, fisher_rao_volume};

use crate::{assert_near, member};

#[derive(Debug, Clone, PartialEq)]
struct Disguised(Distribution);

impl Family for Disguised {
    fn name(&self) -> &'static str {
        "disguised"
    }

    fn signature(&self) -> Vec<Parameter> {
        self.0.signature()
    }

    fn parameters(&self) -> Numbers {
        self.0.parameters()
    }

    fn with_parameters(&self, parameters: &[f64]) -> Result<Self> {
        self.0.with_parameters(parameters).map(Self)
    }

    fn support(&self) -> Space {
        self.0.support()
    }

    fn ln_kernel<R: Real>(&self, parameters: &[R], point: &[R]) -> R {
        self.0.ln_kernel(parameters, point)
    }

    fn ln_normalizer<R: Real>(&self, parameters: &[R]) -> R {
        self.0.ln_normalizer(parameters)
    }
}

#[test]
fn distances_and_volumes_come_from_the_density_alone() {
    let pairs = [
        ("logistic(1, 2)", "logistic(-30, 0.1)"),
        ("gumbel(1, 2)", "gumbel(4, 1)"),
        ("poisson(0.5)", "poisson(9)"),
        ("student_t(0, 1, 3)", "student_t(0.3, 1.2, 4)"),
    ];
    for (p, q) in pairs.map(|(p, q)| (member(p), member(q))) {
        let (own_p, own_q) = (Disguised(p.clone()), Disguised(q.clone()));
        assert_near(distance(&own_p, &own_q).unwrap().value, distance(&p, &q).unwrap().value, 1e-9);
        let [own, known] = [fisher_rao_volume(&own_p), fisher_rao_volume(&p)]
            .map(|volume| volume.unwrap().ln_value(&q.parameters()));
        assert_near(own, known, 1e-9);
    }
}

#[test]
fn an_interpolated_volume_equals_the_known_one() {
    let p = member("student_t(0, 1, 1)");
    let [own, known] =
        [fisher_rao_volume(&Disguised(p.clone())), fisher_rao_volume(&p)].map(Result::unwrap);
    for df in [1.0, 1.3, 3.3, 7.0] {
        assert_near(own.ln_value(&[3.0, 2.0, df]), known.ln_value(&[3.0, 2.0, df]), 1e-9);
    }
}
