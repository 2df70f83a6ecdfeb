//! Type signatures, and the decoding, printing and hashing of keys and values.

#![no_main]

use std::collections::BTreeMap;
use std::fmt::Debug;
use std::slice;

use mrhost_common::record::Type;
use mrhost_plugin_api::data::{Decoder, Desc, Owned};

/// What the SDK decodes, the host can print, and encoding it again changes nothing.
fn assert_round_trip<T: Owned + Debug + PartialEq>(encoded: &[u8]) {
    let decode = |encoded: &[u8]| Decoder::new(encoded, &mut Vec::new()).whole::<T>();
    let Ok(value) = decode(encoded) else { return };
    T::signature().parse::<Type>().unwrap().print(encoded, &mut Vec::new()).unwrap();
    let mut reencoded = Vec::new();
    value.encode(&mut reencoded, true);
    assert_eq!(decode(&reencoded).unwrap(), value);
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let mut parts = input.splitn(2, |&byte| byte == b'\n');
    let (signature, encoded) = (parts.next().unwrap(), parts.next().unwrap_or_default());
    if let Ok(parsed) = String::from_utf8_lossy(signature).parse::<Type>() {
        assert_eq!(parsed.to_string().parse::<Type>().unwrap(), parsed);
        assert!(!parsed.format_excerpt(encoded).contains(char::is_control));
        let mut scratch = Vec::new();
        let mut decoder = Decoder::new(encoded, &mut scratch);
        _ = Type::hash_fields(slice::from_ref(&parsed), &mut decoder, true);
    }
    assert_round_trip::<(String, i32, Box<[u8]>)>(encoded);
    assert_round_trip::<Vec<Option<(Desc<String>, bool)>>>(encoded);
    assert_round_trip::<Desc<(Vec<Box<[u8]>>, Desc<String>, i128)>>(encoded);
    assert_round_trip::<BTreeMap<String, u8>>(encoded);
});
