//! Reads the text form of a model that the module above describes.

use super::wire::{Message, message};
use std::{
    collections::BTreeMap,
    hash::{BuildHasher, BuildHasherDefault, DefaultHasher},
    path::Path,
};

/// In the order of their numbers, from 1.
const DTYPES: &str = "float32 uint8 int8 uint16 int16 int32 int64 string bool float16 float64 uint32 uint64 \
    complex64 complex128 bfloat16 float8e4m3fn float8e4m3fnuz float8e5m2 float8e5m2fnuz uint4 int4 \
    float4e2m1 float8e8m0 uint2 int2 float6e2m3 float6e3m2";

fn dtype_code(name: &str) -> Option<i64> {
    DTYPES.split(' ').position(|dtype| dtype == name).map(|at| at as i64 + 1)
}

/// The bytes of the model.
pub fn model(text: &str) -> Vec<u8> {
    let opsets = [("", 21), ("ai.onnx.ml", 5), ("com.microsoft", 1)].map(|(domain, v)| (domain.into(), v));
    let tokens = tokenize(text);
    let mut parser = Parser { tokens, at: 0, fresh: 0, ir: 10, opsets: opsets.into(), functions: Vec::new() };
    let graph = parser.graph().encode();
    let opsets = parser.opsets.iter().map(|(domain, &version)| message().bytes(1, domain).int(2, version));
    let functions =
        parser.functions.iter().map(|function| Message(function.0.clone()).each(9, opsets.clone()));
    let bytes = message().int(1, parser.ir).bytes(7, graph).each(8, opsets.clone()).each(25, functions).0;
    // The fuzzer starts from the models of the tests.
    if let Some(folder) = std::env::var_os("SAVE_MODELS_IN") {
        let name = BuildHasherDefault::<DefaultHasher>::new().hash_one(&bytes).to_string();
        std::fs::write(Path::new(&folder).join(name), &bytes).unwrap();
    }
    bytes
}

/// Words, strings with their opening quote, and single marks. A line's end is a `;`.
fn tokenize(text: &str) -> Vec<String> {
    let is_word = |c: char| c.is_alphanumeric() || "_.-/@".contains(c);
    let (mut tokens, mut rest) = (Vec::new(), text);
    while let Some(c) = rest.chars().next() {
        let length = match c {
            '"' => rest[1..].find('"').unwrap() + 2,
            '#' => rest.find('\n').unwrap_or(rest.len()),
            _ if is_word(c) => rest.find(|c| !is_word(c)).unwrap_or(rest.len()),
            _ => c.len_utf8(),
        };
        match c {
            '\n' => tokens.push(";".into()),
            '"' => tokens.push(rest[..length - 1].into()),
            '#' | ' ' => {}
            _ => tokens.push(rest[..length].into()),
        }
        rest = &rest[length..];
    }
    tokens
}

#[derive(Default)]
struct Graph {
    nodes: Vec<Message>,
    weights: Vec<Message>,
    inputs: Vec<Message>,
    declared: Vec<Message>,
    outputs: Vec<(String, Message)>,
}

fn value_info(name: &str, ty: &Message) -> Message {
    let named = message().bytes(1, name);
    if ty.0.is_empty() { named } else { named.bytes(2, ty) }
}

impl Graph {
    fn encode(&self) -> Message {
        let outputs = self.outputs.iter().map(|(name, ty)| value_info(name, ty));
        let graph = message().each(1, &self.nodes).bytes(2, "test").each(5, &self.weights);
        graph.each(11, &self.inputs).each(12, outputs).each(13, &self.declared)
    }
}

struct Parser {
    tokens: Vec<String>,
    at: usize,
    fresh: usize,
    ir: i64,
    opsets: BTreeMap<String, i64>,
    functions: Vec<Message>,
}

impl Parser {
    fn peek(&self, ahead: usize) -> &str {
        self.tokens.get(self.at + ahead).map_or("", String::as_str)
    }

    fn next(&mut self) -> String {
        self.at += 1;
        self.tokens[self.at - 1].clone()
    }

    fn name(&mut self) -> String {
        Some(self.next()).filter(|name| name != "_").unwrap_or_default().trim_start_matches('"').into()
    }

    fn eat(&mut self, token: &str) -> bool {
        let found = self.peek(0) == token;
        self.at += usize::from(found);
        found
    }

    fn expect(&mut self, token: &str) {
        assert!(self.eat(token), "expected `{token}` after {:?}", &self.tokens[..self.at].join(" "));
    }

    fn list<T>(&mut self, open: &str, close: &str, mut item: impl FnMut(&mut Self) -> T) -> Vec<T> {
        self.expect(open);
        let mut items = Vec::new();
        while !self.eat(close) {
            if !self.eat(",") && !self.eat(";") {
                items.push(item(self));
            }
        }
        items
    }

    fn fresh(&mut self, stem: &str) -> String {
        self.fresh += 1;
        format!("{stem}{}", self.fresh)
    }

    fn graph(&mut self) -> Graph {
        let (mut graph, mut last) = (Graph::default(), Vec::new());
        while !matches!(self.peek(0), "" | "}") {
            if !self.eat(";") {
                last = self.statement(&mut graph).unwrap_or(last);
            }
        }
        if graph.outputs.is_empty() {
            graph.outputs =
                last.into_iter().filter(|name| !name.is_empty()).map(|name| (name, message())).collect();
        }
        graph
    }

    /// Gives the outputs, if the statement is a node.
    fn statement(&mut self, graph: &mut Graph) -> Option<Vec<String>> {
        let keyword = self.next();
        match keyword.as_str() {
            "ir" => self.ir = self.next().parse().unwrap(),
            "opset" => {
                let domain = if self.peek(0).parse::<i64>().is_ok() { String::new() } else { self.next() };
                let version = self.next().parse().unwrap();
                self.opsets.insert(domain, version);
            }
            "weight" => {
                let name = self.name();
                self.expect(":");
                graph.weights.push(self.tensor().bytes(8, name));
            }
            "input" | "declare" | "output" => {
                let (name, ty) = (self.name(), if self.eat(":") { self.ty() } else { message() });
                match keyword.as_str() {
                    "input" => graph.inputs.push(value_info(&name, &ty)),
                    "declare" => graph.declared.push(value_info(&name, &ty)),
                    _ => graph.outputs.push((name, ty)),
                }
            }
            "function" => self.function(),
            _ => {
                self.at -= 1;
                let mut outputs = Vec::new();
                while matches!(self.peek(1), "," | "=") {
                    outputs.push(self.name());
                    self.next();
                }
                let outputs = if outputs.is_empty() { vec!["out".into()] } else { outputs };
                self.call(graph, &outputs);
                return Some(outputs);
            }
        }
        None
    }

    /// The domain, the operator and the overload of `domain::Op:overload`.
    fn operator(&mut self) -> (String, String, String) {
        let mut name = (String::new(), self.next());
        if self.peek(0) == ":" && self.peek(1) == ":" {
            self.at += 2;
            name = (name.1, self.next());
            self.opsets.entry(name.0.clone()).or_insert(1);
        }
        (name.0, name.1, if self.eat(":") { self.next() } else { String::new() })
    }

    fn function(&mut self) {
        let (domain, name, overload) = self.operator();
        let head = message().bytes(1, name).bytes(10, domain).bytes(13, overload);
        let parameter = |parser: &mut Self| match parser.peek(1) {
            "=" => message().bytes(11, parser.attribute()),
            _ => message().bytes(4, parser.name()),
        };
        let head = self
            .list("(", ")", parameter)
            .into_iter()
            .fold(head, |all, one| Message([all.0, one.0].concat()));
        self.expect("{");
        let body = self.graph();
        self.expect("}");
        assert!(body.weights.is_empty(), "a function has no initializers: use Constant nodes");
        self.functions.push(head.each(5, body.outputs.iter().map(|output| &output.0)).each(7, &body.nodes));
    }

    fn call(&mut self, graph: &mut Graph, outputs: &[String]) {
        let (domain, op, overload) = self.operator();
        let argument = |parser: &mut Self| match parser.peek(1) {
            "=" => message().bytes(5, parser.attribute()).0,
            _ => message().bytes(1, parser.operand(graph)).0,
        };
        let node = Message(self.list("(", ")", argument).concat()).each(2, outputs).bytes(3, &outputs[0]);
        let node = node.bytes(4, op).bytes(7, domain);
        graph.nodes.push(if overload.is_empty() { node } else { node.bytes(8, overload) });
    }

    fn is_type(&self) -> bool {
        matches!((self.peek(0), self.peek(1)), ("sequence" | "optional" | "map", "(") | (_, "["))
            && self.peek(0) != "["
    }

    fn is_typed_literal(&self) -> bool {
        let after_shape = (0..).find(|&ahead| matches!(self.peek(ahead), "]" | "")).unwrap() + 1;
        self.peek(1) == "[" && self.peek(after_shape) == "{"
    }

    fn operand(&mut self, graph: &mut Graph) -> String {
        let is_literal = self.peek(0).starts_with(|c: char| c.is_ascii_digit() || "-[".contains(c));
        if is_literal || matches!(self.peek(0), "true" | "false") || self.is_typed_literal() {
            let name = self.fresh("constant");
            graph.weights.push(self.tensor().bytes(8, &name));
            name
        } else if self.is_type() {
            let name = self.fresh("in");
            graph.inputs.push(value_info(&name, &self.ty()));
            name
        } else if matches!(self.peek(1), "(" | ":") {
            let name = self.fresh("t");
            self.call(graph, std::slice::from_ref(&name));
            name
        } else {
            self.name()
        }
    }

    fn ty(&mut self) -> Message {
        let kind = self.next();
        if let Some(code) = dtype_code(&kind) {
            let dims = self.list("[", "]", Self::name);
            let dim = |dim: &String| match dim.parse() {
                Ok(size) => message().int(1, size),
                _ if dim == "?" => message(),
                _ => message().bytes(2, dim),
            };
            let (tensor, shape) = (message().int(1, code), message().each(1, dims.iter().map(dim)));
            return message().bytes(1, if dims == ["..."] { tensor } else { tensor.bytes(2, shape) });
        }
        self.expect("(");
        let ty = match kind.as_str() {
            "map" => {
                let key = dtype_code(&self.next()).unwrap();
                self.expect(",");
                message().bytes(5, message().int(1, key).bytes(2, self.ty()))
            }
            _ => message().bytes(if kind == "sequence" { 4 } else { 9 }, message().bytes(1, self.ty())),
        };
        self.expect(")");
        ty
    }

    fn tensor(&mut self) -> Message {
        let guess = |words: &[String]| match words.first().map(String::as_str) {
            Some("true" | "false") => "bool",
            _ if words.iter().any(|word| word.contains('.')) => "float32",
            _ => "int64",
        };
        let (dtype, dims, words) = if self.is_type() {
            let (dtype, dims) = (self.next(), self.list("[", "]", |parser| parser.next().parse().unwrap()));
            (dtype, dims, (self.peek(0) == "{").then(|| self.list("{", "}", Self::name)))
        } else {
            let is_list = self.peek(0) == "[";
            let words = if is_list { self.list("[", "]", Self::next) } else { vec![self.next()] };
            (guess(&words).into(), Vec::from_iter(is_list.then_some(words.len() as i64)), Some(words))
        };
        let tensor = dims
            .iter()
            .fold(message(), |tensor, &dim| tensor.int(1, dim))
            .int(2, dtype_code(&dtype).unwrap());
        match words {
            None => tensor.bytes(13, message().bytes(1, "location").bytes(2, "absent.bin")).int(14, 1),
            Some(words) if dtype == "string" => tensor.each(6, words),
            Some(words) => {
                tensor.bytes(9, words.iter().flat_map(|word| raw(&dtype, word)).collect::<Vec<_>>())
            }
        }
    }

    fn attribute(&mut self) -> Message {
        let named = message().bytes(1, self.next());
        self.expect("=");
        if self.eat("{") {
            let graph = self.graph().encode();
            self.expect("}");
            return named.bytes(6, graph).int(20, 5);
        }
        if self.is_type() {
            return if self.is_typed_literal() {
                named.bytes(5, self.tensor()).int(20, 4)
            } else {
                named.bytes(14, self.ty()).int(20, 13)
            };
        }
        let is_list = self.peek(0) == "[";
        let words = if is_list { self.list("[", "]", Self::next) } else { vec![self.next()] };
        if let Some(name) = words.first().and_then(|word| word.strip_prefix('@')) {
            return named.bytes(21, name);
        }
        // The fields of lists come five after those of single values, and so do their kinds.
        let shift = if is_list { 5 } else { 0 };
        let add = |(attribute, _): (Message, i64), word: &String| match word.parse().ok().or(dtype_code(word))
        {
            _ if word.starts_with('"') => (attribute.bytes(4 + shift, &word[1..]), 3),
            Some(value) => (attribute.int(3 + shift, value), 2),
            None => (attribute.float(2 + shift, word.parse().unwrap()), 1),
        };
        let (attribute, kind) = words.iter().fold((named, 2), add);
        attribute.int(20, kind + i64::from(shift))
    }
}

fn raw(dtype: &str, word: &str) -> Vec<u8> {
    let int = |width: usize| word.parse::<i128>().unwrap().to_le_bytes()[..width].to_vec();
    match dtype {
        "float32" => word.parse::<f32>().unwrap().to_le_bytes().into(),
        "float64" => word.parse::<f64>().unwrap().to_le_bytes().into(),
        "float16" => half::f16::from_f32(word.parse().unwrap()).to_le_bytes().into(),
        "bool" => vec![matches!(word, "true" | "1").into()],
        "int8" | "uint8" => int(1),
        "int16" | "uint16" => int(2),
        "int32" | "uint32" => int(4),
        _ => int(8),
    }
}
