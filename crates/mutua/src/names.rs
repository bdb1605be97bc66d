//! Names for the entries of a member's parameters.

use mutua_densities::{Distribution, Family};
use mutua_learning::parameter_names;

/// The name of each entry, numbered where a mixture's components repeat it: `mean#1`, `mean#2`.
pub fn distinct_names(member: &Distribution) -> Vec<String> {
    let names = parameter_names(member);
    if member.view().mixed().is_none() {
        return names;
    }
    let numbered = |(index, name): (usize, &String)| {
        let count = |names: &[String]| names.iter().filter(|other| *other == name).count();
        if count(&names) > 1 { format!("{name}#{}", count(&names[..=index])) } else { name.clone() }
    };
    names.iter().enumerate().map(numbered).collect()
}
