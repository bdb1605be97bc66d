use mutua_core::{Error, Estimate, Tolerance};
use mutua_numerics::formula;

#[test]
fn a_tolerance_allows_the_larger_of_its_bounds() {
    let tolerance = Tolerance::new(0.125).unwrap().or_absolute(1.0);
    assert_eq!([0.0, -16.0].map(|value| tolerance.allowed_error(value)), [1.0, 2.0]);
    assert_eq!(tolerance.scaled(0.5).allowed_error(0.0), 0.5);
    assert_eq!(tolerance.scaled(0.0).relative(), 1e-15);
    for bad in [0.0, 1e-16, 1.0, -1e-3, f64::NAN] {
        assert!(Tolerance::new(bad).unwrap_err().is_bad_input());
    }
}

#[test]
fn a_given_tolerance_differs_from_the_default_of_the_same_size() {
    assert!(Tolerance::new(1e-10).unwrap().scaled(0.5).is_given());
    assert!(!Tolerance::DEFAULT.scaled(0.5).is_given());
}

#[cfg(feature = "serde")]
#[test]
fn an_infinite_estimate_survives_json() {
    let text = r#"{"value":"inf","error":0.0,"method":"closed_form"}"#;
    assert_eq!(serde_json::to_string(&Estimate::exact(f64::INFINITY)).unwrap(), text);
    assert_eq!(serde_json::from_str::<Estimate>(text).unwrap(), Estimate::exact(f64::INFINITY));
}

#[test]
fn a_closed_form_is_right_where_it_cancels() {
    let versine = formula!(|x| x[0].cos().complement());
    let found = Estimate::closed_form("it", &versine, &[1e-12], Tolerance::DEFAULT).unwrap();
    assert!((found.value - 5e-25).abs() <= found.error + 1e-40 && found.error < 5e-35);
}

#[test]
fn a_closed_form_with_no_value_says_why() {
    let root_of_power = formula!(|x| x[0].sqrt().exp());
    let at = |x| Estimate::closed_form("it", &root_of_power, &[x], Tolerance::DEFAULT);
    assert_eq!(at(-1.0), Err(Error::NotFinite("it".into())));
    assert_eq!(at(1e6), Err(Error::Overflow("it".into())));
}
