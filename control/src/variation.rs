//! One key with several values, as `--vary KEY=A,B,C` gives it.

use std::str::FromStr;

use crate::settings::Setting;

const MOST_VALUES: usize = 1000;

#[derive(Clone, Debug, PartialEq)]
pub struct Variation {
    pub key: String,
    /// There is at least one, and no two are equal.
    pub values: Vec<Variant>,
}

/// The key with one of its values.
#[derive(Clone, Debug, PartialEq)]
pub struct Variant {
    pub setting: Setting,
    /// The value as the user typed it.
    pub text: String,
}

impl Variant {
    pub fn label(&self) -> String {
        format!("{}={}", self.setting.key, self.text)
    }
}

impl FromStr for Variation {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (key, list) = text.split_once('=').ok_or("write KEY=A,B,C, as in env.action_delay=0,2,4")?;
        let texts = split_values(list)?;
        if texts.len() > MOST_VALUES {
            return Err(format!("there are {} values, and the limit is {MOST_VALUES}", texts.len()));
        }
        let mut values: Vec<Variant> = Vec::new();
        for text in texts.into_iter().map(str::trim) {
            if text.is_empty() {
                return Err("a value is empty: write the values with commas between them and no spaces".into());
            }
            let setting: Setting = format!("{key}={text}").parse()?;
            if values.iter().any(|earlier| earlier.setting == setting) {
                return Err(format!("the value {text} is there twice"));
            }
            values.push(Variant { setting, text: text.into() });
        }
        Ok(Self { key: key.trim().into(), values })
    }
}

/// Splits at the commas that are outside brackets and quotes, so that a value can be a range, a table or an expression.
fn split_values(list: &str) -> Result<Vec<&str>, String> {
    let mut values = Vec::new();
    let mut start = 0;
    let mut depth = 0usize;
    let mut quote = None;
    let mut previous = ',';
    let mut characters = list.char_indices();
    while let Some((at, character)) = characters.next() {
        match (quote, character) {
            (Some('"'), '\\') => _ = characters.next(),
            (Some(open), _) if character == open => quote = None,
            (Some(_), _) => {}
            // Within a word, as in a file's name, it is an apostrophe.
            (None, '"' | '\'') if ",=[{( ".contains(previous) => quote = Some(character),
            (None, '[' | '{' | '(') => depth += 1,
            (None, ']' | '}' | ')') => depth = depth.checked_sub(1).ok_or("a bracket closes that was never opened")?,
            (None, ',') if depth == 0 => {
                values.push(&list[start..at]);
                start = at + 1;
            }
            (None, _) => {}
        }
        previous = character;
    }
    if depth > 0 || quote.is_some() {
        return Err("a bracket or a quote is left open".into());
    }
    values.push(&list[start..]);
    Ok(values)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use serde_json::{Value, json};

    use super::*;

    fn values(text: &str) -> Result<Value, String> {
        Ok(text.parse::<Variation>()?.values.into_iter().map(|variant| variant.setting.value).collect())
    }

    #[test]
    fn commas_within_a_value_do_not_split_it() {
        assert_eq!(values("a.b=1, 2.5,null"), Ok(json!([1, 2.5, null])));
        assert_eq!(values("a=[0,1],[2,3],{x=1,y='],'}"), Ok(json!([[0, 1], [2, 3], {"x": 1, "y": "],"}])));
        assert_eq!(values(r#"a=min(x,1),"b\",c",o'neil.csv,z"#), Ok(json!(["min(x,1)", "b\",c", "o'neil.csv", "z"])));
    }

    #[test]
    fn a_faulty_list_is_refused_with_its_cause() {
        let many = format!("a={}", "1,".repeat(2000));
        let cases = [("a", "KEY="), ("a=1,", "empty"), ("a=1,1.0", "twice"), ("a=[1,2", "open"), (&many, "limit")];
        for (text, cause) in cases {
            assert!(values(text).unwrap_err().contains(cause), "{text}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn any_texts_come_back_from_a_list_of_toml_strings(texts in prop::collection::btree_set("[a,\\[\\]{}()=\"'\\\\ é]{0,8}", 1..5)) {
            let written: Vec<_> = texts.iter().map(|text| json!(text).to_string()).collect();
            prop_assert_eq!(values(&format!("key={}", written.join(","))), Ok(json!(texts)));
        }
    }
}
