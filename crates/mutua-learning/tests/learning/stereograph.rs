use mutua_learning::densities::{Family, Normal};
use mutua_learning::{PrintedPosteriors, involution, stereograph};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

fn point() -> impl Strategy<Value = Normal> {
    (-3.0..3.0, -1.0..1.0_f64).prop_map(|(mean, ln_sd)| Normal::new(mean, ln_sd.exp()).unwrap())
}

proptest! {
    #![proptest_config(Config { cases: 32, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn the_stereograph_is_kl_seen_through_an_involution(p in point(), q in point()) {
        let image = involution(&q)?;
        let back = involution(&image)?;
        prop_assert!((back.mean() - q.mean()).abs() < 1e-14 && (back.sd() - q.sd()).abs() < 1e-14);
        let kl = ((p.mean() - q.mean()).powi(2) + p.sd().powi(2)) / (2.0 * q.sd().powi(2)) - 0.5 - (p.sd() / q.sd()).ln();
        prop_assert!((stereograph(&p, &image)?.value - kl).abs() < 1e-12 * (1.0 + kl));
    }

    #[test]
    fn the_printed_posteriors_are_products_of_the_potential(
        rounds in prop::collection::vec([point(), point()], 1..6), a in point(), b in point(),
    ) {
        let printed = PrintedPosteriors::new(&rounds)?;
        let ln_f = |x: &Normal| rounds.iter().map(|[_, y]| -stereograph(x, y).unwrap().value).sum::<f64>();
        let ln_g = |y: &Normal| rounds.iter().map(|[x, _]| -stereograph(x, y).unwrap().value).sum::<f64>();
        prop_assert!((printed.ln_f(&a) - printed.ln_f(&b) - ln_f(&a) + ln_f(&b)).abs() < 1e-10);
        prop_assert!((printed.ln_g(&a) - printed.ln_g(&b) - ln_g(&a) + ln_g(&b)).abs() < 1e-10);
        prop_assert!(ln_f(&printed.f_mode()) >= ln_f(&a) && ln_g(&printed.g_mode()?) >= ln_g(&a));

        // dM dS / S² = dm′ ds′ / s′² = dm′ dv / 2s′³.
        let nig = printed.nig().standard()?;
        let gap = |y: &Normal| {
            let x = involution(y).unwrap();
            nig.ln_density(&[x.mean(), x.sd().powi(2)]).unwrap() - ln_g(y) + 3.0 * x.sd().ln()
        };
        prop_assert!((gap(&a) - gap(&b)).abs() < 1e-10);
        prop_assert_eq!(printed.nig().alpha, 0.5 * (rounds.len() + 1) as f64);
    }
}
