//! Sentences and tables, laid out for a terminal.

use comfy_table::{Table, presets};

use crate::table::shortened;

const WIDTH: usize = 80;
const LONGEST_NAME: usize = 28;

/// Text that is built a sentence or a table at a time.
#[derive(Debug, Clone, Default)]
pub struct Page(String);

impl From<Page> for String {
    fn from(page: Page) -> Self {
        page.0
    }
}

impl Page {
    pub(crate) fn append(&mut self, later: &Self) {
        self.0 += &later.0;
    }

    /// Starts a new line, and wraps the sentence. A formula such as `p = 0.3` stays in one piece.
    pub fn say(&mut self, sentence: impl AsRef<str>) {
        let glued = ["=", "±", "<"].iter().fold(sentence.as_ref().to_owned(), |sentence, sign| {
            sentence.replace(&format!(" {sign} "), &format!("\0{sign}\0"))
        });
        let mut length = 0;
        for word in glued.split(' ') {
            let width = word.chars().count();
            let gap = match length {
                0 => "",
                _ if length + 1 + width > WIDTH => "\n  ",
                _ => " ",
            };
            length = if gap.starts_with('\n') { 2 } else { length + gap.len() } + width;
            self.0.extend([gap, &word.replace('\0', " ")]);
        }
        self.0.push('\n');
    }

    /// A table between blank lines. Its first row is its heading.
    pub fn table(&mut self, rows: impl IntoIterator<Item = Vec<String>>) {
        let mut table = Table::new();
        table.load_style(presets::NOTHING).add_rows(rows);
        for column in table.column_iter_mut() {
            column.set_padding((2, 0));
        }
        self.0 += &format!("\n{}\n\n", table.trim_fmt());
    }
}

/// A user's label, fit to print.
pub fn name(label: &str) -> String {
    shortened(label, LONGEST_NAME)
}

/// `1 row`, `13 rows`.
pub fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// The first `most` of `items`, and a hint if there are others.
pub fn some_of(mut items: impl Iterator<Item = String>, most: usize) -> String {
    let shown: Vec<_> = items.by_ref().take(most).collect();
    shown.join(", ") + if items.next().is_some() { " and more" } else { "" }
}

/// A row of a table.
pub fn cells<const N: usize>(cells: [&str; N]) -> Vec<String> {
    cells.map(String::from).into()
}
