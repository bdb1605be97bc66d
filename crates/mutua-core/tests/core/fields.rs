use mutua_core::{Field, LnFn, LnFormula, Points, Volume, parallel};
use mutua_numerics::formula;

#[test]
fn lanes_and_closures_agree_for_any_number_of_points() {
    let fields: [&dyn Field; 2] =
        [&LnFormula(formula!(|x| x[0] * x[1])), &LnFn(|x: &[f64]| x[0] * x[1])];
    for count in 0..20 {
        let numbers: Vec<f64> = (0..2 * count).map(|i| i as f64).collect();
        let products: Vec<f64> = (0..count).map(|i| (i * (count + i)) as f64).collect();
        for field in fields {
            let mut values = vec![f64::NAN; count];
            field.ln_values(Points::new(&numbers, count), &mut values);
            assert_eq!(values, products);
        }
    }
}

#[test]
fn a_volume_is_its_density_against_the_coordinate_volume() {
    let poincare = Volume::new("Poincaré", LnFn(|x: &[f64]| -2.0 * x[1].ln()));
    assert_eq!((poincare.name(), poincare.ln_value(&[5.0, 2.0])), ("Poincaré", -4_f64.ln()));
    assert_eq!(Volume::coordinate().ln_value(&[5.0, 2.0]), 0.0);
}

#[test]
fn parallel_results_keep_their_order() {
    assert_eq!(parallel::map_indices(1000, |i| i), Vec::from_iter(0..1000));
    let lengths = parallel::map_chunks_mut(&mut [0; 7], 3, |index, chunk| (index, chunk.len()));
    assert_eq!(lengths, [(0, 3), (1, 3), (2, 1)]);
}
