//! The text form of a type: a signature or, with the names of fields, a schema.

use std::fmt;
use std::str::FromStr;

use anyhow::{Context, Error, Result, bail, ensure};
use mrhost_abi::data::MAX_DECIMAL_DIGITS;

use super::{Fields, PairType, Type};

/// Signatures are also read from files, so the nesting is limited to prevent a stack overflow.
const MAX_DEPTH: usize = 32;

impl FromStr for Type {
    type Err = Error;

    fn from_str(signature: &str) -> Result<Self> {
        let mut parser = Parser { rest: signature };
        let parsed = parser.parse_type(0).and_then(|parsed| {
            ensure!(parser.rest.is_empty(), "unexpected {:?}", parser.rest);
            Ok(parsed)
        });
        parsed.with_context(|| format!("{signature:?} is not a type signature"))
    }
}

struct Parser<'a> {
    rest: &'a str,
}

impl<'a> Parser<'a> {
    fn parse_type(&mut self, depth: usize) -> Result<Type> {
        ensure!(depth < MAX_DEPTH, "the nesting depth exceeds {MAX_DEPTH}");
        let parse_inner = |parser: &mut Self| -> Result<Box<Type>> {
            parser.expect('<')?;
            let inner = parser.parse_type(depth + 1)?;
            parser.expect('>')?;
            Ok(inner.into())
        };
        Ok(match self.parse_name() {
            "" => Type::Tuple(self.parse_fields(depth + 1)?),
            "map" => {
                let types = self.parse_list('<', '>', |parser| parser.parse_type(depth + 2))?;
                let [key, value] = types.try_into().ok().context("a map needs two types")?;
                Type::List(Type::Tuple(Fields::new_map_entry(key, value)).into())
            }
            "decimal" => {
                self.expect('<')?;
                let scale =
                    self.parse_name().parse().ok().filter(|&scale| scale <= MAX_DECIMAL_DIGITS);
                self.expect('>')?;
                Type::Decimal { scale: scale.context("the scale of a decimal is from 0 to 38")? }
            }
            "date" => Type::Date,
            "timestamp" => Type::Timestamp,
            "enum" => Type::Enum(self.parse_list('{', '}', |parser| {
                Ok((parser.parse_name().to_owned(), parser.parse_type(depth + 1)?))
            })?),
            "option" => Type::Option(parse_inner(self)?),
            "list" => Type::List(parse_inner(self)?),
            "desc" => Type::Desc(parse_inner(self)?),
            "unit" => Type::Unit,
            "bool" => Type::Bool,
            "f32" => Type::F32,
            "f64" => Type::F64,
            "text" => Type::Text,
            "blob" => Type::Blob,
            name => match name.strip_prefix(['i', 'u']).and_then(|bits| bits.parse::<u8>().ok()) {
                Some(bits @ (8 | 16 | 32 | 64 | 128)) => {
                    Type::Int { signed: name.starts_with('i'), bytes: bits / 8 }
                }
                _ => bail!("there is no type {name:?}"),
            },
        })
    }

    fn parse_fields(&mut self, depth: usize) -> Result<Fields> {
        let fields = self.parse_list('(', ')', |parser| {
            Ok((parser.parse_field_name()?, parser.parse_type(depth)?))
        })?;
        let (names, types): (Vec<_>, Vec<_>) = fields.into_iter().unzip();
        let names = Vec::from_iter(names.into_iter().flatten());
        if names.is_empty() {
            return Ok(types.into());
        }
        ensure!(names.len() == types.len(), "either all fields have names, or none");
        Ok(Fields::with_names(names.into_iter().zip(types)))
    }

    /// Parses `name:` or `"name":`, in which a quote is doubled.
    fn parse_field_name(&mut self) -> Result<Option<String>> {
        let (start, mut fragments) = (self.rest, Vec::new());
        while let Some(quoted) = self.rest.strip_prefix('"') {
            let (fragment, rest) = quoted.split_once('"').context("a quote is not closed")?;
            fragments.push(fragment);
            self.rest = rest;
        }
        if fragments.is_empty() {
            fragments.push(self.parse_name());
        }
        let rest = self.rest.strip_prefix(':');
        self.rest = rest.unwrap_or(start);
        Ok(rest.map(|_| fragments.join("\"")))
    }

    fn parse_name(&mut self) -> &'a str {
        let end = self.rest.find(|c| "<>(){},:".contains(c)).unwrap_or(self.rest.len());
        let (name, rest) = self.rest.split_at(end);
        self.rest = rest;
        name
    }

    fn expect(&mut self, delimiter: char) -> Result<()> {
        self.rest =
            self.rest.strip_prefix(delimiter).with_context(|| format!("expected {delimiter:?}"))?;
        Ok(())
    }

    fn parse_list<T>(
        &mut self,
        open: char,
        close: char,
        parse_item: impl Fn(&mut Self) -> Result<T>,
    ) -> Result<Vec<T>> {
        self.expect(open)?;
        let mut items = Vec::new();
        while !self.rest.starts_with(close) {
            if !items.is_empty() {
                self.expect(',')?;
            }
            items.push(parse_item(self)?);
        }
        self.expect(close)?;
        Ok(items)
    }
}

/// The signature or, with `{:#}`, the schema.
impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let is_schema = f.alternate();
        let format =
            |inner: &Self| if is_schema { format!("{inner:#}") } else { inner.to_string() };
        match self {
            Self::Unit => f.write_str("unit"),
            Self::Bool => f.write_str("bool"),
            Self::Int { signed: true, bytes } => write!(f, "i{}", bytes * 8),
            Self::Int { signed: false, bytes } => write!(f, "u{}", bytes * 8),
            Self::F32 => f.write_str("f32"),
            Self::F64 => f.write_str("f64"),
            Self::Text => f.write_str("text"),
            Self::Blob => f.write_str("blob"),
            Self::Date => f.write_str("date"),
            Self::Timestamp => f.write_str("timestamp"),
            Self::Decimal { scale } => write!(f, "decimal<{scale}>"),
            Self::Option(inner) => write!(f, "option<{}>", format(inner)),
            Self::List(item) => match &**item {
                Self::Tuple(entry) if is_schema && entry.is_map_entry() => {
                    write!(f, "map<{:#},{:#}>", entry[0], entry[1])
                }
                _ => write!(f, "list<{}>", format(item)),
            },
            Self::Desc(inner) => write!(f, "desc<{}>", format(inner)),
            Self::Tuple(fields) => {
                let mut texts = Vec::from_iter(fields.iter().map(format));
                let names = fields.names().filter(|_| is_schema).unwrap_or_default();
                for (text, name) in texts.iter_mut().zip(names) {
                    text.insert_str(0, &format!("\"{}\":", name.replace('"', "\"\"")));
                }
                write!(f, "({})", texts.join(","))
            }
            Self::Enum(variants) => {
                let variants = variants.iter().map(|(name, fields)| name.clone() + &format(fields));
                write!(f, "enum{{{}}}", Vec::from_iter(variants).join(","))
            }
        }
    }
}

impl fmt::Display for PairType {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "({}, {})", self.key, self.value)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_signature_round_trips_through_display() {
        let signature = "(desc<u128>,list<option<text>>,enum{Left(),右(i8,f32)},blob,unit,bool)";
        assert_eq!(signature.parse::<Type>().unwrap().to_string(), signature);
    }

    #[test]
    fn a_schema_has_the_signature_without_its_names() {
        let schema = r#"("a ""b"":":decimal<2>,"日":map<date,("at":timestamp)>)"#;
        let parsed: Type = schema.parse().unwrap();
        assert_eq!(format!("{parsed:#}"), schema);
        assert_eq!(parsed.to_string(), "(decimal<2>,list<(date,(timestamp))>)");
        assert_eq!(parsed, parsed.to_string().parse().unwrap());
        assert_eq!(format!("{:#}", "(id:u8)".parse::<Type>().unwrap()), r#"("id":u8)"#);
    }

    #[test]
    fn malformed_signatures_are_rejected() {
        for signature in [
            "",
            "i7",
            "list<text",
            "(text,)",
            "text,",
            "(a:u8,u8)",
            "decimal<39>",
            &"(".repeat(100_000),
        ] {
            assert!(signature.parse::<Type>().is_err(), "{signature}");
        }
    }
}
