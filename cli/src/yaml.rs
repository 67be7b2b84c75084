//! YAML as a tree that remembers lines and leaves scalars as they were written. What type they have is for the schema.

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::rc::Rc;

use serde_json::Value;
use serde_saphyr::granit_parser::{Event, Parser, ScalarStyle, ScanError};

pub const DEPTH_LIMIT: usize = 64;
/// Bounds what aliases expand to, in about the bytes that it will take.
const WEIGHT_LIMIT: usize = 128 << 20;
const NODE_WEIGHT: usize = 64;

#[derive(Debug)]
pub struct Node {
    pub line: usize,
    pub shape: Shape,
    weight: usize,
    depth: usize,
}

#[derive(Debug)]
pub enum Shape {
    Null,
    Scalar { text: String, is_plain: bool },
    List(Vec<Rc<Node>>),
    Map(Vec<Member>),
}

#[derive(Clone, Debug)]
pub struct Member {
    pub key: String,
    pub line: usize,
    pub value: Rc<Node>,
}

pub struct Document {
    pub root: Rc<Node>,
    pub bytes: Range<usize>,
}

#[derive(Debug, PartialEq)]
pub struct Fault {
    pub line: usize,
    pub message: String,
}

impl Fault {
    pub fn new(line: usize, message: impl Into<String>) -> Self {
        Self { line, message: message.into() }
    }
}

impl Node {
    /// A map's value, whatever the case of its key.
    pub fn get(&self, key: &str) -> Option<&Rc<Node>> {
        let Shape::Map(members) = &self.shape else { return None };
        members.iter().find(|member| member.key.eq_ignore_ascii_case(key)).map(|member| &member.value)
    }

    /// With no schema to go by, a plain scalar is what it would be in JSON.
    pub fn to_json(&self) -> Value {
        match &self.shape {
            Shape::Null => Value::Null,
            Shape::Scalar { text, is_plain } => {
                is_plain.then(|| text.parse().ok()).flatten().unwrap_or_else(|| text.as_str().into())
            }
            Shape::List(items) => items.iter().map(|item| item.to_json()).collect(),
            Shape::Map(members) => members.iter().map(|member| (member.key.clone(), member.value.to_json())).collect(),
        }
    }

    /// The same scalar, had it been written so.
    pub fn with_text(&self, text: String) -> Self {
        let is_plain = matches!(self.shape, Shape::Scalar { is_plain: true, .. });
        Self { shape: Shape::Scalar { text, is_plain }, ..*self }
    }

    pub fn text(&self) -> Option<&str> {
        if let Shape::Scalar { text, .. } = &self.shape { Some(text) } else { None }
    }
}

/// A list or map that has begun.
struct Open {
    line: usize,
    start: usize,
    anchor: usize,
    children: Vec<Rc<Node>>,
}

/// The documents that are not empty.
pub fn parse(text: &str) -> Result<Vec<Document>, Fault> {
    let (mut documents, mut open, mut anchors) = (Vec::new(), Vec::<Open>::new(), HashMap::<usize, Rc<Node>>::new());
    let mut total_weight = 0;
    for event in Parser::new_from_str(text) {
        let (event, span) = event.map_err(|error| syntax_fault(text, &error))?;
        let (line, mut bytes) = (span.start.line(), span.byte_range().unwrap_or_default());
        let too_deep = || Fault::new(line, format!("it is nested deeper than the limit of {DEPTH_LIMIT}"));
        let (node, anchor) = match event {
            Event::SequenceStart(_, anchor, _) | Event::MappingStart(_, anchor, _) => {
                open.push(Open { line, start: bytes.start, anchor, children: Vec::new() });
                if open.len() > DEPTH_LIMIT {
                    return Err(too_deep());
                }
                total_weight += NODE_WEIGHT;
                continue;
            }
            Event::SequenceEnd | Event::MappingEnd => {
                let Some(ended) = open.pop() else { continue };
                bytes.start = ended.start;
                (close(ended.line, ended.children, matches!(event, Event::MappingEnd))?, ended.anchor)
            }
            Event::Scalar(text, style, anchor, tag) => {
                if let Some(tag) = tag.as_ref().filter(|tag| tag.is_custom() && tag.original() != "!") {
                    return Err(Fault::new(line, format!("the tag {} means nothing here", tag.original())));
                }
                let is_plain = style == ScalarStyle::Plain && tag.is_none_or(|tag| tag.core_suffix() != Some("str"));
                let is_null = is_plain && ["", "~", "null", "Null", "NULL"].contains(&&*text);
                let weight = NODE_WEIGHT + text.len();
                total_weight += weight;
                let shape = if is_null { Shape::Null } else { Shape::Scalar { text: text.into_owned(), is_plain } };
                (Rc::new(Node { line, shape, weight, depth: 0 }), anchor)
            }
            Event::Alias(anchor) => {
                let node = anchors.get(&anchor).ok_or_else(|| Fault::new(line, "an alias is inside its own anchor"))?;
                total_weight += node.weight;
                (node.clone(), 0)
            }
            _ => continue,
        };
        if total_weight > WEIGHT_LIMIT {
            return Err(Fault::new(
                line,
                format!("with its aliases it is past the limit of {} MiB", WEIGHT_LIMIT >> 20),
            ));
        }
        if node.depth + open.len() > DEPTH_LIMIT {
            return Err(too_deep());
        }
        if anchor != 0 {
            anchors.insert(anchor, node.clone());
        }
        match open.last_mut() {
            Some(parent) => parent.children.push(node),
            None if matches!(node.shape, Shape::Null) => {}
            None => documents.push(Document { root: node, bytes }),
        }
    }
    Ok(documents)
}

/// Text that was copied from a web page may hold a space that YAML takes for a letter, and nobody can see.
fn syntax_fault(text: &str, error: &ScanError) -> Fault {
    let line = error.marker().line();
    let mut nearby = text.lines().zip(1..=line).skip(line.saturating_sub(2));
    match nearby.find(|(text, _)| text.contains('\u{a0}')) {
        Some((_, pasted)) => Fault::new(line, format!("{}; line {pasted} has a no-break space", error.info())),
        None => Fault::new(line, error.info()),
    }
}

fn close(line: usize, children: Vec<Rc<Node>>, is_map: bool) -> Result<Rc<Node>, Fault> {
    let weight = NODE_WEIGHT + children.iter().map(|child| child.weight).sum::<usize>();
    let depth = 1 + children.iter().map(|child| child.depth).max().unwrap_or(0);
    let shape = if is_map { Shape::Map(members(&children)?) } else { Shape::List(children) };
    Ok(Rc::new(Node { line, shape, weight, depth }))
}

/// A map's own keys, and then those that `<<` brings and it lacks.
fn members(keys_and_values: &[Rc<Node>]) -> Result<Vec<Member>, Fault> {
    let (mut members, mut seen, mut merged) = (Vec::new(), HashSet::new(), Vec::new());
    for [key, value] in keys_and_values.as_chunks().0 {
        let name =
            key.text().ok_or_else(|| Fault::new(key.line, "a key must be text; is this an unrendered template?"))?;
        if name == "<<" {
            merged.extend(if let Shape::List(several) = &value.shape { several } else { std::slice::from_ref(value) });
        } else if seen.insert(name) {
            members.push(Member { key: name.to_owned(), line: key.line, value: value.clone() });
        } else {
            return Err(Fault::new(key.line, format!("the key {name} is given twice; is a --- missing above it?")));
        }
    }
    for source in merged {
        let Shape::Map(inherited) = &source.shape else { return Err(Fault::new(source.line, "<< takes maps")) };
        members.extend(inherited.iter().filter(|member| seen.insert(&member.key)).cloned());
    }
    Ok(members)
}
