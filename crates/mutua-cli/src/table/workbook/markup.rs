//! What a workbook's XML says and `calamine` does not: which rows are hidden, and whether its
//! formulas still await their calculation.

use std::collections::{HashMap, HashSet};
use std::io::{BufReader, Cursor};

use quick_xml::XmlVersion;
use quick_xml::events::Event;
use zip::ZipArchive;

use super::{MAX_BYTES, unreadable};
use crate::failure::Result;
use crate::table::refuse;

type Attributes = HashMap<String, String>;

pub(super) struct Markup<'a> {
    archive: ZipArchive<Cursor<&'a [u8]>>,
    /// The part of the archive that holds each sheet.
    parts: HashMap<String, String>,
    pub(super) awaits_calculation: bool,
}

fn is_on(attributes: &Attributes, name: &str) -> bool {
    attributes.get(name).is_some_and(|value| value == "1" || value == "true")
}

impl<'a> Markup<'a> {
    pub(super) fn new(bytes: &'a [u8]) -> Result<Self> {
        let archive = ZipArchive::new(Cursor::new(bytes)).map_err(unreadable)?;
        if archive.decompressed_size().is_some_and(|size| size > MAX_BYTES as u128) {
            return refuse("the workbook unpacks to more than the limit of 1 GiB");
        }
        let mut markup = Self { archive, parts: HashMap::new(), awaits_calculation: false };
        let mut book = String::new();
        markup.visit("_rels/.rels", "Relationship", &mut |mut link| {
            if link.get("Type").is_some_and(|kind| kind.ends_with("/officeDocument")) {
                book = link.remove("Target").unwrap_or_default();
            }
        })?;
        let (folder, file) = book.rsplit_once('/').unwrap_or(("", &book));
        let (mut targets, mut parts, mut awaits_calculation) =
            (HashMap::new(), HashMap::new(), false);
        markup.visit(&format!("{folder}/_rels/{file}.rels"), "Relationship", &mut |mut link| {
            targets.extend(link.remove("Id").zip(link.remove("Target")));
        })?;
        markup.visit(&book, "sheet", &mut |mut sheet| {
            let target = sheet.get("id").and_then(|id| targets.remove(id));
            let part = target
                .map(|part| if part.starts_with('/') { part } else { format!("{folder}/{part}") });
            parts.extend(sheet.remove("name").zip(part));
        })?;
        markup.visit(&book, "calcPr", &mut |own| {
            awaits_calculation = is_on(&own, "fullCalcOnLoad")
        })?;
        Ok(Self { parts, awaits_calculation, ..markup })
    }

    /// The numbers, from 1, of the rows of a `sheet` that are hidden or filtered out.
    pub(super) fn hidden_rows(&mut self, sheet: &str) -> Result<HashSet<u64>> {
        let (part, mut hidden, mut line) = (self.parts.get(sheet).cloned(), HashSet::new(), 0_u64);
        self.visit(&part.unwrap_or_default(), "row", &mut |row| {
            line = row
                .get("r")
                .and_then(|number| number.parse().ok())
                .unwrap_or(line.saturating_add(1));
            hidden.extend(is_on(&row, "hidden").then_some(line));
        })?;
        Ok(hidden)
    }

    /// Hands over the attributes of each element with this `tag` in a `part` of the archive.
    fn visit(&mut self, part: &str, tag: &str, take: &mut dyn FnMut(Attributes)) -> Result<()> {
        let part = self.archive.by_name(part.trim_start_matches('/')).map_err(unreadable)?;
        let (mut xml, mut buffer) =
            (quick_xml::Reader::from_reader(BufReader::new(part)), Vec::new());
        loop {
            buffer.clear();
            match xml.read_event_into(&mut buffer).map_err(unreadable)? {
                Event::Start(element) | Event::Empty(element)
                    if element.local_name().as_ref() == tag =>
                {
                    let pairs = element.attributes().flatten().filter_map(|attribute| {
                        let value = attribute.normalized_value(XmlVersion::Implicit1_0).ok()?;
                        Some((attribute.key.local_name().as_ref().into(), value.into()))
                    });
                    take(pairs.collect());
                }
                Event::Eof => return Ok(()),
                _ => {}
            }
        }
    }
}
