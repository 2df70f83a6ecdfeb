//! Hadoop's XML configuration files.

use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use encoding_rs::{Encoding, UTF_8};
use roxmltree::{Document, Node, ParsingOptions};

use super::uri;
use crate::diagnostics::quote_path;
use crate::regular_file;

/// The maximum size of a file plus all its includes, with entities expanded.
const MAX_BYTES: usize = 16 << 20;
const MAX_INCLUDE_COUNT: usize = 100;
/// The maximum number of nested references that roxmltree expands for one entity reference.
const MAX_NESTED_REFERENCE_COUNT: usize = 256;

#[derive(Debug)]
pub(super) struct Property {
    pub name: String,
    pub value: Option<String>,
    pub is_final: bool,
}

/// The properties of a file in document order, with those of included files in place.
pub(super) fn read(path: &Path) -> Result<Vec<Property>> {
    let mut reader = Reader::default();
    reader.read_file(path)?;
    Ok(reader.properties)
}

#[derive(Default)]
struct Reader {
    properties: Vec<Property>,
    byte_count: usize,
    include_count: usize,
}

impl Reader {
    fn read_file(&mut self, path: &Path) -> Result<()> {
        let error_context = || format!("cannot read the configuration file {}", quote_path(path));
        let text = self.read_text(path).with_context(error_context)?;
        let options = ParsingOptions { allow_dtd: true, ..ParsingOptions::default() };
        let document = Document::parse_with_options(&text, options)
            .map_err(redact_parse_error)
            .with_context(error_context)?;

        // Hadoop matches local names only, and accepts a property under any parent element.
        let mut pending = vec![document.root_element()];
        while let Some(node) = pending.pop() {
            match node.tag_name().name() {
                "property" => self.properties.extend(parse_property(node)),
                "include" => {
                    let target = self.resolve_include(node, path).with_context(error_context)?;
                    match find_child(node, "fallback") {
                        Some(fallback) if matches!(target.try_exists(), Ok(false)) => {
                            pending.push(fallback);
                        }
                        _ => self.read_file(&target)?,
                    }
                }
                _ => pending.extend(node.children().rev().filter(Node::is_element)),
            }
        }
        Ok(())
    }

    fn read_text(&mut self, path: &Path) -> Result<String> {
        let mut bytes = Vec::new();
        regular_file::open(path)?.take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes)?;
        self.add_bytes(bytes.len(), "the file is too large")?;
        let text = decode(&bytes)?;
        self.add_bytes(estimate_entity_growth(&text), "its entities could expand too far")?;
        Ok(text)
    }

    fn add_bytes(&mut self, byte_count: usize, reason: &str) -> Result<()> {
        self.byte_count = self.byte_count.saturating_add(byte_count);
        let limit = MAX_BYTES >> 20;
        ensure!(
            self.byte_count <= MAX_BYTES,
            "{reason}: the limit is {limit} MiB with all includes"
        );
        Ok(())
    }

    fn resolve_include(&mut self, include: Node, including_file: &Path) -> Result<PathBuf> {
        let href = include.attribute("href").context("an include element has no href attribute")?;
        self.include_count += 1;
        ensure!(
            self.include_count <= MAX_INCLUDE_COUNT,
            "over {MAX_INCLUDE_COUNT} includes were followed; does {href:?} form a loop?"
        );
        let path = match uri::split_scheme(href.as_bytes()) {
            Some((scheme, rest)) if scheme.eq_ignore_ascii_case("file") => str::from_utf8(
                uri::parse_file_path(rest).with_context(|| format!("invalid include {href:?}"))?,
            )?,
            Some(_) => bail!("the include {href:?} is not a local file"),
            None => href,
        };
        Ok(including_file.parent().unwrap_or(including_file).join(path))
    }
}

/// Each field is a child element or else an attribute. An empty element counts as absent.
fn parse_property(node: Node) -> Option<Property> {
    let get_field = |name| {
        let descendants =
            find_child(node, name).into_iter().flat_map(|element| element.descendants());
        let text: String =
            descendants.filter(Node::is_text).filter_map(|node| node.text()).collect();
        if text.is_empty() { node.attribute(name).map(str::to_owned) } else { Some(text) }
    };
    Some(Property {
        name: get_field("name")?,
        value: get_field("value"),
        is_final: get_field("final").is_some_and(|text| text == "true"),
    })
}

fn find_child<'a, 'input>(node: Node<'a, 'input>, name: &str) -> Option<Node<'a, 'input>> {
    node.children().rfind(|child| child.tag_name().name() == name)
}

fn decode(bytes: &[u8]) -> Result<String> {
    let (encoding, bom_len) = match Encoding::for_bom(bytes) {
        Some(encoding_and_len) => encoding_and_len,
        None => (find_declared_encoding(bytes)?, 0),
    };
    let text = encoding.decode_without_bom_handling_and_without_replacement(&bytes[bom_len..]);
    text.map(String::from).with_context(|| {
        format!(
            "the file is not valid {}; convert it, or declare its encoding in the first line, \
             as in <?xml version=\"1.0\" encoding=\"GBK\"?>",
            encoding.name()
        )
    })
}

fn find_declared_encoding(bytes: &[u8]) -> Result<&'static Encoding> {
    let first_tag = bytes.split(|&byte| byte == b'>').next().unwrap_or_default();
    let declaration = str::from_utf8(first_tag).ok().and_then(|tag| tag.strip_prefix("<?xml "));
    let label = declaration.and_then(|text| find_first_quoted(text.split_once("encoding")?.1));
    let Some(label) = label else { return Ok(UTF_8) };
    let encoding = Encoding::for_label_no_replacement(label.as_bytes());
    // A declaration that reads as ASCII is not in UTF-16, even if it declares that.
    Ok(encoding.with_context(|| format!("unknown encoding {label:?}"))?.output_encoding())
}

/// These errors quote the text after an unescaped `&` or `<`, which is usually in a password.
fn redact_parse_error(error: roxmltree::Error) -> anyhow::Error {
    match error {
        roxmltree::Error::UnknownEntityReference(_, position) => {
            anyhow::anyhow!("unknown entity reference at {position}; write `&` as `&amp;`")
        }
        roxmltree::Error::UnexpectedCloseTag(_, closed, position) => {
            anyhow::anyhow!("unexpected end tag `{closed}` at {position}; write `<` as `&lt;`")
        }
        error => error.into(),
    }
}

/// An upper bound on the bytes that entities add. roxmltree limits only their nesting.
fn estimate_entity_growth(text: &str) -> usize {
    let values = text.split("<!ENTITY").skip(1).map(|rest| find_first_quoted(rest).unwrap_or(text));
    let (max_len, is_nested) = values.fold((0, false), |(max_len, is_nested), value| {
        (value.len().max(max_len), is_nested || value.contains('&'))
    });
    let copy_count = if is_nested { MAX_NESTED_REFERENCE_COUNT } else { 1 };
    max_len.saturating_mul(copy_count).saturating_mul(text.matches('&').count())
}

fn find_first_quoted(text: &str) -> Option<&str> {
    let (quote, rest) = text[text.find(['"', '\''])?..].split_at(1);
    rest.split_once(quote).map(|(inside, _)| inside)
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    const ROOT_START_TAG: &str = r#"<configuration xmlns:xi="http://www.w3.org/2001/XInclude">"#;

    /// Reads the first of `files`. Returns `name=value;` for each property, or the error message.
    fn read_first_file(files: &[(&str, impl AsRef<[u8]>)]) -> String {
        let directory = tempfile::tempdir().unwrap();
        fs::create_dir(directory.path().join("parts")).unwrap();
        for (name, content) in files {
            fs::write(directory.path().join(name), content).unwrap();
        }
        let format_property = |property: Property| {
            format!("{}={};", property.name, property.value.as_deref().unwrap_or("unset"))
        };
        match read(&directory.path().join(files[0].0)) {
            Ok(properties) => properties.into_iter().map(format_property).collect(),
            Err(error) => format!("{error:#}"),
        }
    }

    #[test]
    fn values_keep_their_spaces_and_lose_their_markup() {
        let text = r#"<!DOCTYPE configuration [<!ENTITY e "E">]><configuration>
            <property><value> &e;&lt;<![CDATA[&]]><!-- gap -->! </value><name>a</name></property>
            <property><name>b</name><value/></property>
            <property name="c" value="3"/>
        </configuration>"#;
        assert_eq!(read_first_file(&[("a.xml", text)]), "a= E<&! ;b=unset;c=3;");
    }

    #[test]
    fn a_file_reads_the_same_in_any_encoding_that_it_marks_or_declares() {
        let text = |label| {
            format!("<?xml version='1.0' encoding='{label}'?><property name='键' value='值'/>")
        };
        let encode_utf16 = |text: String, bytes: fn(u16) -> [u8; 2]| -> Vec<u8> {
            text.encode_utf16().flat_map(bytes).collect()
        };
        for bytes in [
            format!("\u{feff}{}", text("UTF-8")).into_bytes(),
            encode_utf16(format!("\u{feff}{}", text("UTF-8")), u16::to_le_bytes),
            encode_utf16(format!("\u{feff}{}", text("UTF-16")), u16::to_be_bytes),
            encoding_rs::GBK.encode(&text("gb2312")).0.into_owned(),
        ] {
            assert_eq!(read_first_file(&[("a.xml", bytes)]), "键=值;");
        }
    }

    #[test]
    fn undeclared_gbk_is_rejected_with_a_hint() {
        let message = read_first_file(&[("a.xml", b"<property name='a' value='\xd6\xd0'/>")]);
        assert!(message.contains("a.xml") && message.contains("not valid UTF-8"), "{message}");
    }

    #[test]
    fn includes_expand_in_document_order_relative_to_their_file() {
        let main = format!(
            "{ROOT_START_TAG}<property name='a' value='1'/>
            <xi:include href='parts/b.xml'>
                <xi:fallback><property name='unused' value='0'/></xi:fallback>
            </xi:include>
            <xi:include href='absent.xml'>
                <xi:fallback><property name='c' value='3'/></xi:fallback>
            </xi:include>
            <property name='d' value='4'/></configuration>"
        );
        let files = [
            ("main.xml", main),
            (
                "parts/b.xml",
                format!("{ROOT_START_TAG}<xi:include href='inner.xml'/></configuration>"),
            ),
            ("parts/inner.xml", "<property name='b' value='2'/>".to_owned()),
        ];
        assert_eq!(read_first_file(&files), "a=1;b=2;c=3;d=4;");
    }

    #[test]
    fn an_include_may_be_a_file_uri() {
        let file = tempfile::NamedTempFile::new().unwrap();
        fs::write(&file, "<property name='a' value='1'/>").unwrap();
        let path = file.path().display().to_string().replace('\\', "/");
        for start in ["file:/", "file:///", "file://localhost/"] {
            let href = format!("{start}{}", path.trim_start_matches('/'));
            let text = format!("{ROOT_START_TAG}<xi:include href='{href}'/></configuration>");
            assert_eq!(read_first_file(&[("a.xml", text)]), "a=1;");
        }
    }

    #[test]
    fn a_missing_remote_or_circular_include_is_rejected() {
        for (href, reason) in
            [("absent.xml", "absent.xml"), ("hdfs://nn/a.xml", "not a local"), ("a.xml", "loop")]
        {
            let text = format!("{ROOT_START_TAG}<xi:include href='{href}'/></configuration>");
            let message = read_first_file(&[("a.xml", text)]);
            assert!(message.contains(reason), "{message}");
        }
    }

    #[test]
    fn excessive_entity_expansion_is_rejected() {
        let doubling: String =
            (0..40).map(|n| format!("<!ENTITY e{} '&e{n};&e{n};'>", n + 1)).collect();
        let deep = format!("<!DOCTYPE a [<!ENTITY e0 'x'>{doubling}]><a>&e40;</a>");
        let (value, uses) = ("x".repeat(100_000), "&e;".repeat(100_000));
        let wide = format!("<!DOCTYPE a [<!ENTITY e '{value}'>]><a>{uses}</a>");
        for text in [deep, wide] {
            let message = read_first_file(&[("a.xml", text)]);
            assert!(message.contains("entit"), "{message}");
        }
    }
}
