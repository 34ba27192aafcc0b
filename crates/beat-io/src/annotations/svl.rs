//! Beats from a Sonic Visualiser layer.

use beat_core::Beat;
use quick_xml::events::{BytesStart, Event};

use super::from_entries;
use crate::{Error, Result, error::refuse};

pub(super) fn parse(text: &str) -> Result<Vec<Beat>> {
    let mut reader = quick_xml::Reader::from_str(text);
    let (mut rate, mut layers, mut entries) = (None, 0, Vec::new());
    loop {
        let element = match reader
            .read_event()
            .map_err(|error| Error::Content(format!("is damaged XML ({error}); export it again")))?
        {
            Event::Start(element) | Event::Empty(element) => element,
            Event::Eof => break,
            _ => continue,
        };
        let number = |name| attribute(&element, name).parse().unwrap_or(f64::NAN);
        match element.name().into_inner() {
            "model" => rate = Some(number("sampleRate")),
            "dataset" => layers += 1,
            "point" => entries.push((
                number("frame") / rate.unwrap_or(f64::NAN),
                attribute(&element, "label"),
            )),
            _ => {}
        }
    }
    if layers != 1 {
        return refuse(
            "is XML, but not one Sonic Visualiser layer; export the layer of beats alone, as .svl or CSV",
        );
    }
    from_entries(&entries)
}

fn attribute(element: &BytesStart<'_>, name: &str) -> String {
    let found = element.try_get_attribute(name).ok().flatten();
    found
        .map(|found| found.value.into_owned())
        .unwrap_or_default()
}
