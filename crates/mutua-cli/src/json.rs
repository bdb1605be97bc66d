//! JSON as the study crate writes it.

pub(crate) use mutua::Estimate as EstimateJson;
pub(crate) use mutua_study::format::json::*;
