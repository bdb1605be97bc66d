//! The values of `--method`.

use mutua::Route;

#[derive(Debug, Clone, Copy, Default, clap::ValueEnum)]
pub(crate) enum RouteName {
    /// By a closed form if there is one
    #[default]
    Auto,
    /// By quadrature or summation, even if there is a closed form
    Quadrature,
}

impl From<RouteName> for Route {
    fn from(name: RouteName) -> Self {
        match name {
            RouteName::Auto => Self::Auto,
            RouteName::Quadrature => Self::Quadrature,
        }
    }
}
