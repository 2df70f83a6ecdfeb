//! `#[derive(Data)]` round-trips and sorts as `#[derive(Ord)]` does, and the host can read it.

use std::collections::BTreeMap;
use std::fmt::Debug;

use mrhost_common::record::Type;
use mrhost_plugin_api::data::Decoder;
use mrhost_plugin_api::{Data, Date, Decimal, Desc};
use proptest::collection::vec;
use proptest::option;
use proptest::prelude::*;

use crate::case::create_proptest_config;

#[derive(Clone, Data, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Named {
    text: String,
    r#type: i8,
    last: String,
}

#[derive(Clone, Data, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Tuple(i16, bool, Desc<u8>);

#[derive(Clone, Data, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Unit;

#[derive(Clone, Data, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Generic<A, B>(A, Vec<B>, Option<A>);

#[derive(Clone, Data, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Borrowed<'a, T> {
    text: &'a str,
    inner: T,
    bytes: &'a [u8],
}

#[derive(Clone, Data, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Shape {
    Empty,
    One(String),
    Two { text: String, number: i8 },
    Nested(Tuple, Unit),
}

#[derive(Clone, Data, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Level {
    Low = -5,
    Next,
    Middle = 10,
    High = 300,
}

fn encode_to_bytes(data: &impl Data) -> Vec<u8> {
    let mut bytes = Vec::new();
    data.encode(&mut bytes, true);
    bytes
}

fn format_as_text<T: Data>(data: &T) -> String {
    let mut text = Vec::new();
    T::signature().parse::<Type>().unwrap().print(&encode_to_bytes(data), &mut text).unwrap();
    String::from_utf8(text).unwrap()
}

fn assert_encoding<T: for<'a> Data<At<'a>: Debug> + Debug + Ord>(a: T, b: T) {
    let bytes = encode_to_bytes(&a);
    assert_eq!(bytes.cmp(&encode_to_bytes(&b)), a.cmp(&b), "{a:?} against {b:?}");
    assert!(T::WIDTH.is_none_or(|width| width == bytes.len()));
    let mut scratch = Vec::new();
    let decoded = Decoder::new(&bytes, &mut scratch).whole::<T>().unwrap();
    assert_eq!(format!("{decoded:?}"), format!("{a:?}"));
}

/// A value is encoded differently when something follows it, and when it is descending.
fn assert_all_encodings<T: for<'a> Data<At<'a>: Debug> + Clone + Debug + Ord>(a: T, b: T) {
    assert_encoding((a.clone(), u8::MAX), (b.clone(), 0));
    assert_encoding(Desc(a.clone()), Desc(b.clone()));
    assert_eq!(format_as_text(&Desc(a.clone())), format_as_text(&a));
    assert_encoding(a, b);
}

/// Few distinct values, so that ties reach the later fields.
const TEXT: &str = "[\0\u{1}山]{0,2}";

fn generate_named() -> impl Strategy<Value = Named> {
    (TEXT, -1..2i8, TEXT).prop_map(|(text, r#type, last)| Named { text, r#type, last })
}

fn generate_tuple() -> impl Strategy<Value = Tuple> {
    (-1..2i16, any::<bool>(), any::<u8>()).prop_map(|(a, b, c)| Tuple(a, b, Desc(c)))
}

fn generate_shape() -> impl Strategy<Value = Shape> {
    prop_oneof![
        Just(Shape::Empty),
        TEXT.prop_map(Shape::One),
        (TEXT, -1..2i8).prop_map(|(text, number)| Shape::Two { text, number }),
        generate_tuple().prop_map(|tuple| Shape::Nested(tuple, Unit)),
    ]
}

fn generate_generic() -> impl Strategy<Value = Generic<String, Shape>> {
    (TEXT, vec(generate_shape(), 0..3), option::of(TEXT)).prop_map(|(a, b, c)| Generic(a, b, c))
}

fn borrow_fields(named: &Named) -> Borrowed<'_, i8> {
    Borrowed { text: &named.text, inner: named.r#type, bytes: named.last.as_bytes() }
}

proptest! {
    #![proptest_config(create_proptest_config(50, 500))]

    #[test]
    fn structs_keep_their_order(a in generate_named(), b in generate_named()) {
        assert_all_encodings(borrow_fields(&a), borrow_fields(&b));
        assert_all_encodings(a, b);
    }

    #[test]
    fn tuple_structs_keep_their_order(a in generate_tuple(), b in generate_tuple()) {
        assert_all_encodings(a, b);
    }

    #[test]
    fn enums_keep_their_order(a in generate_shape(), b in generate_shape()) {
        assert_all_encodings(a, b);
    }

    #[test]
    fn generic_structs_keep_their_order(a in generate_generic(), b in generate_generic()) {
        assert_all_encodings(a, b);
    }
}

#[derive(Data)]
enum Status {
    #[data(rename = "in stock")]
    Available,
    Ordered {
        r#in: Date,
    },
}

#[derive(Data)]
struct Product {
    #[data(rename = "Price, \"net\"")]
    price: Decimal<3>,
    history: Desc<Vec<(Option<Status>, Tuple)>>,
    tags: BTreeMap<String, Named>,
}

#[test]
fn a_schema_is_the_signature_with_names_at_every_depth() {
    let expected = concat!(
        r#"("Price, ""net""":decimal<3>,"#,
        r#""history":desc<list<(option<enum{in stock(),Ordered("in":date)}>,(i16,bool,desc<u8>))>>,"#,
        r#""tags":map<text,("text":text,"type":i8,"last":text)>)"#,
    );
    assert_eq!(Product::schema(), expected);
    let parsed: Type = expected.parse().unwrap();
    assert_eq!(
        (format!("{parsed:#}"), parsed.to_string()),
        (Product::schema(), Product::signature())
    );
}

#[test]
fn a_unit_struct_has_zero_width() {
    assert_all_encodings(Unit, Unit);
    assert_eq!(Unit::WIDTH, Some(0));
}

#[test]
fn an_enum_with_explicit_numbers_keeps_their_order() {
    let levels = [Level::High, Level::Low, Level::Next, Level::Middle];
    for a in &levels {
        levels.iter().for_each(|b| assert_all_encodings(a.clone(), b.clone()));
        assert_eq!(format_as_text(a), format!("{a:?}"));
    }
}

#[test]
fn fields_print_with_tabs_after_a_variants_name() {
    assert_eq!(format_as_text(&Tuple(-3, true, Desc(7))), "-3\ttrue\t7");
    assert_eq!(format_as_text(&Shape::Two { text: "山".into(), number: -1 }), "Two\t山\t-1");
    assert_eq!(format_as_text(&Shape::Empty), "Empty");
}
