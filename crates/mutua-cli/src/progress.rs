//! The progress bar of a long run.

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

/// A bar over `total` steps, or a spinner if that is unknown. It is drawn on standard error, only
/// when that is a terminal, and is cleared when dropped.
pub(crate) fn bar(total: Option<u64>) -> ProgressBar {
    let (bar, template) = match total {
        Some(total) => (ProgressBar::new(total), "{wide_bar} {percent}%, {eta} left"),
        None => (ProgressBar::no_length(), "{spinner} {human_pos} done in {elapsed}"),
    };
    let style = ProgressStyle::with_template(template).expect("the templates are valid");
    bar.with_style(style).with_finish(ProgressFinish::AndClear)
}
