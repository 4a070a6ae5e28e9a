//! The grammar of an arithmetic expression, with Python's order of operations.

use nom::branch::alt;
use nom::bytes::complete::{tag, take_while1};
use nom::character::complete::{char, multispace0};
use nom::combinator::{all_consuming, consumed, cut, opt, value};
use nom::error::{Error, ErrorKind};
use nom::multi::{many_m_n, separated_list1};
use nom::number::complete::recognize_float;
use nom::sequence::{delimited, preceded, terminated};
use nom::{Finish, IResult, Offset, Parser};

use super::operation::Operation;

const MAX_LENGTH: usize = 4096;
/// Of brackets, signs and powers within each other.
const MAX_DEPTH: usize = 32;

pub struct Node<'a> {
    /// As the user wrote it.
    pub text: &'a str,
    pub kind: Kind<'a>,
}

pub enum Kind<'a> {
    Number(f64),
    Variable(&'a str),
    Call(&'a str, Vec<Node<'a>>),
    Negative(Box<Node<'a>>),
    /// A value, and the operations that follow it from left to right.
    Chain(Box<Node<'a>>, Vec<(Operation, Node<'a>)>),
}

/// Fails with what is wrong, and where.
pub fn parse(text: &str) -> Result<Node<'_>, String> {
    if text.len() > MAX_LENGTH {
        return Err(format!("is {} bytes long, and the limit is {MAX_LENGTH}", text.len()));
    }
    let whole = all_consuming(terminated(|input| comparison(input, 0), multispace0)).parse(text);
    whole.finish().map(|(_, node)| node).map_err(|Error { input: rest, code }| {
        let rest = rest.trim_start();
        if code == ErrorKind::TooLarge {
            format!("is nested more than {MAX_DEPTH} deep")
        } else if rest.is_empty() {
            "ends where a value or a closing bracket must follow".into()
        } else {
            let place = text[..text.offset(rest)].chars().count() + 1;
            format!("cannot be read from character {place} on: {:?}", rest.chars().take(20).collect::<String>())
        }
    })
}

type Parsed<'a, T = Node<'a>> = IResult<&'a str, T>;

fn token<'a, T>(
    parser: impl Parser<&'a str, Output = T, Error = Error<&'a str>>,
) -> impl Parser<&'a str, Output = T, Error = Error<&'a str>> {
    preceded(multispace0, parser)
}

fn node<'a>((text, kind): (&'a str, Kind<'a>)) -> Node<'a> {
    Node { text: text.trim(), kind }
}

/// One rule of the grammar, which reads at a depth.
type Rule = for<'a> fn(&'a str, usize) -> Parsed<'a>;

/// Reads a `first` value, and up to `most` of these `operators`, each with its `later` value.
fn chain<'a>(
    input: &'a str,
    depth: usize,
    [first, later]: [Rule; 2],
    operators: &[(&'static str, Operation)],
    most: usize,
) -> Parsed<'a> {
    let operator = |input: &'a str| {
        let mut attempts =
            operators.iter().map(|&(symbol, operation)| value(operation, token(tag(symbol))).parse(input));
        attempts.find(Result::is_ok).unwrap_or(Err(nom::Err::Error(Error::new(input, ErrorKind::Tag))))
    };
    let links = many_m_n(0, most, (operator, cut(|input| later(input, depth))));
    let (rest, (text, (head, links))) = consumed((|input| first(input, depth), links)).parse(input)?;
    Ok((rest, if links.is_empty() { head } else { node((text, Kind::Chain(Box::new(head), links))) }))
}

/// `a < b < c` is refused, as it would not mean what it seems to.
fn comparison(input: &str, depth: usize) -> Parsed<'_> {
    use Operation::{AtLeast, AtMost, Equal, Greater, Less, Unequal};
    let operators = [("<=", AtMost), (">=", AtLeast), ("<", Less), (">", Greater), ("==", Equal), ("!=", Unequal)];
    chain(input, depth, [sum, sum], &operators, 1)
}

fn sum(input: &str, depth: usize) -> Parsed<'_> {
    chain(input, depth, [product, product], &[("+", Operation::Add), ("-", Operation::Subtract)], MAX_LENGTH)
}

fn product(input: &str, depth: usize) -> Parsed<'_> {
    chain(input, depth, [signed, signed], &[("*", Operation::Multiply), ("/", Operation::Divide)], MAX_LENGTH)
}

/// Every recursion of the grammar passes through here.
fn signed(input: &str, depth: usize) -> Parsed<'_> {
    if depth > MAX_DEPTH {
        return Err(nom::Err::Failure(Error::new(input, ErrorKind::TooLarge)));
    }
    let deeper = || cut(move |input| signed(input, depth + 1));
    let negative = preceded(token(char('-')), deeper()).map(|inner| Kind::Negative(Box::new(inner)));
    let power =
        |input| chain(input, depth + 1, [atom, signed], &[("^", Operation::Power), ("**", Operation::Power)], 1);
    alt((consumed(negative).map(node), preceded(token(char('+')), deeper()), power)).parse(input)
}

fn atom<'a>(input: &'a str, depth: usize) -> Parsed<'a> {
    let inner = move |input| comparison(input, depth);
    let closing = || cut(token(char(')')));
    let number = recognize_float.map_res(str::parse).map(Kind::Number);
    let name = take_while1(|letter: char| letter.is_alphanumeric() || letter == '_');
    let arguments = delimited(token(char('(')), separated_list1(token(char(',')), cut(inner)), closing());
    let named = (name, opt(arguments)).map(|(name, arguments)| match arguments {
        Some(arguments) => Kind::Call(name, arguments),
        None => Kind::Variable(name),
    });
    token(alt((consumed(alt((number, named))).map(node), delimited(char('('), cut(inner), closing())))).parse(input)
}
