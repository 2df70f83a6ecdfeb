//! Compares the reader with `serde_json` and the standard library on random text.

use fastrand::Rng;
use serde_json::Value;

use super::{create_parser, encode, parse_in_steps};
use crate::json::string::append_utf8;
use crate::json::syntax::scan_value;

const LONG_KEY: &str = "a key that is longer than one window of bytes";

/// Writes random JSON.
struct Generator(Rng);

impl Generator {
    fn choose<'a>(&mut self, options: &[&'a str]) -> &'a str {
        options[self.0.usize(..options.len())]
    }

    fn create_string(&mut self) -> String {
        let fragments = [
            "a",
            "plain text ",
            "é",
            "梨",
            "😀",
            "{[,:]}",
            r#"\""#,
            r"\\",
            r"\n",
            r"\u0000",
            r"\u4e2D",
            r"\ud83d\ude00",
        ];
        let fragment_count = self.0.usize(1..=fragments.len());
        let content = String::from_iter(
            (0..self.0.usize(..12)).map(|_| self.choose(&fragments[..fragment_count])),
        );
        format!("\"{content}\"")
    }

    fn create_integer(&mut self) -> String {
        (self.0.i64(..) >> self.0.u32(..64)).to_string()
    }

    fn create_container(&mut self, brackets: &str, items: &[String]) -> String {
        let (padding, separator) =
            (self.choose(&["", "", "", " ", "\r\n\t"]), self.choose(&[",", ",", ", ", " ,\n"]));
        format!("{}{padding}{}{padding}{}", &brackets[..1], items.join(separator), &brackets[1..])
    }

    fn create_object(&mut self, members: &[(String, String)]) -> String {
        let colon = self.choose(&[":", ":", ": ", " :  "]);
        self.create_container(
            "{}",
            &Vec::from_iter(members.iter().map(|(key, value)| format!("{key}{colon}{value}"))),
        )
    }

    fn create_value(&mut self, max_depth: u32) -> String {
        let child_count = self.0.usize(..4);
        match self.0.u8(..if max_depth == 0 { 3 } else { 5 }) {
            0 => self.choose(&["null", "true", "false"]).into(),
            1 => {
                self.create_integer()
                    + self.choose(&["", "", ".5", ".00000000000000000025", "e3", ".1E-2"])
            }
            2 => self.create_string(),
            3 => {
                let items =
                    Vec::from_iter((0..child_count).map(|_| self.create_value(max_depth - 1)));
                self.create_container("[]", &items)
            }
            _ => {
                let members = (0..child_count)
                    .map(|_| (self.create_string(), self.create_value(max_depth - 1)));
                let members = Vec::from_iter(members);
                self.create_object(&members)
            }
        }
    }

    fn create_row(&mut self) -> String {
        let tags = Vec::from_iter((0..self.0.usize(..3)).map(|_| self.create_string()));
        let members = [
            ("s", self.create_string()),
            ("unread", self.create_value(3)),
            (LONG_KEY, self.create_integer()),
            (&format!("{LONG_KEY}!"), self.create_value(0)),
            ("x", format!("{}.{}", self.0.i16(..), self.0.u16(..))),
            ("tags", self.create_container("[]", &tags)),
        ]
        .map(|(key, value)| {
            (format!("\"{key}\""), if self.0.u8(..8) == 0 { "null".into() } else { value })
        });
        let mut members = Vec::from_iter(members.into_iter().filter(|_| self.0.u8(..8) > 0));
        if self.0.u8(..4) == 0 {
            self.0.shuffle(&mut members);
        }
        self.create_object(&members)
    }
}

#[test]
fn values_agree_with_serde_json() {
    let mut generator = Generator(Rng::with_seed(1));
    let rows = Vec::from_iter(
        (0..1500).map(|_| generator.create_row() + generator.choose(&["\n", "\r\n", ""])),
    );
    let expected = Vec::from_iter(rows.iter().map(|row| {
        let row: Value = serde_json::from_str(row).unwrap();
        let tags = row["tags"]
            .as_array()
            .map(|tags| Vec::from_iter(tags.iter().map(|tag| tag.as_str().unwrap())));
        Ok(encode((row["x"].as_f64(), tags, row[LONG_KEY].as_i64(), row["s"].as_str())))
    }));
    let schema =
        format!("(x:option<f64>,tags:option<list<text>>,{LONG_KEY}:option<i64>,s:option<text>)");
    let (mut parser, text) = (create_parser(&schema), rows.concat());
    for step in [text.len(), 37] {
        let actual = parse_in_steps(&mut *parser, text.as_bytes(), step);
        assert_eq!(actual.len(), rows.len());
        for (index, row) in rows.iter().enumerate() {
            assert_eq!(actual[index], expected[index], "{row}");
        }
    }
}

#[test]
fn syntax_checks_agree_with_serde_json() {
    let (mut generator, mut parser) = (Generator(Rng::with_seed(2)), create_parser("unit"));
    let mut result_counts = [0, 0];
    for _ in 0..6000 {
        let mut row = generator.create_row().into_bytes();
        let index = generator.0.usize(1..row.len());
        let replacement =
            generator.0.choice(*b"{}[]\",:\\ \n\0-+.01eEut").filter(|_| generator.0.u8(..4) > 0);
        row.splice(index..index + generator.0.usize(..2), replacement);
        // Unread strings and numbers are not decoded.
        let text = String::from_utf8_lossy(&row).replace(r"\ud", r"\u0")
            + &" ".repeat(generator.0.usize(..40));
        let is_valid = match serde_json::from_str::<Value>(&text) {
            Err(error)
                if ["out of range", "surrogate"]
                    .iter()
                    .any(|cause| error.to_string().contains(cause)) =>
            {
                continue;
            }
            result => result.is_ok(),
        };
        assert_eq!(
            parse_in_steps(&mut *parser, text.as_bytes(), text.len()) == [Ok(vec![])],
            is_valid,
            "{text}"
        );
        let value = scan_value(text.as_bytes(), 0, 128);
        assert_eq!(
            value.is_ok_and(|value| value.end == text.trim_ascii_end().len()),
            is_valid,
            "{text}"
        );
        result_counts[usize::from(is_valid)] += 1;
    }
    assert!(result_counts.iter().all(|&count| count > 1000), "{result_counts:?}");
}

#[test]
fn utf8_validation_agrees_with_the_standard_library() {
    let boundary_bytes = b"a\x7F\x80\x9F\xA0\xBF\xC1\xC2\xDF\xE0\xE1\xEC\xED\xEE\xEF\xF0\xF4\xF5";
    let mut rng = Rng::with_seed(3);
    for _ in 0..30_000 {
        let mut text = vec![b'a'; rng.choice([0, 28]).unwrap()];
        let len = text.len() + rng.usize(..5);
        text.resize_with(40, || rng.choice(*boundary_bytes).unwrap());
        let mut copy = Vec::new();
        let actual = append_utf8(&text, 0, len, &mut copy).map(|()| &copy[..]);
        assert_eq!(actual, str::from_utf8(&text[..len]).ok().map(str::as_bytes), "{text:x?}");
    }
}
