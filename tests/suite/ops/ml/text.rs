use crate::support::infer;
use crate::support::rows::{gives, refuses};

const NGRAMS: &str = "min_gram_length=1, max_gram_length=2, ngram_indexes=[6, 0], pool_int64s=[1, 2]";

#[test]
fn shapes_that_need_no_characters() {
    gives(&[
        ("StringConcat(string[n, 1], string[3])", "string[n, 3]"),
        ("RegexFullMatch(string[n, 2])", "bool[n, 2]"),
        ("StringNormalizer(string[1, n])", "string[1, n]"),
        (r#"StringNormalizer(string[1], stopwords=["a"])"#, "string[1]"),
        (&format!("TfIdfVectorizer(int64[n, m], {NGRAMS})"), "float32[n, 7]"),
        (&format!("TfIdfVectorizer(int32[m], {NGRAMS})"), "float32[7]"),
        ("com.microsoft::MurmurHash3(string[n], positive=0)", "int32[n]"),
        ("com.microsoft::Tokenizer(string[2, 0])", "string[2, 0]"),
    ]);
}

#[test]
fn counts_of_words_depend_on_the_data() {
    for (graph, axis) in [
        ("out, counts = StringSplit(string[n], maxsplit=2)", 1),
        (r#"StringNormalizer(string[n], stopwords=["a"])"#, 0),
        ("com.microsoft::Tokenizer(string[n, 2])", 2),
    ] {
        let report = infer(graph);
        let symbol = report.tensor("out")["shape"][axis].as_str().unwrap();
        assert_eq!(report.json["symbols"][symbol]["node"], "out", "{graph}");
    }
}

#[test]
fn errors() {
    refuses(&[
        ("StringConcat(string[2], string[3])", "cannot broadcast"),
        ("RegexFullMatch(int64[2])", "dtype-mismatch"),
        ("StringNormalizer(string[2, 3])", "shape-mismatch"),
        (&format!("TfIdfVectorizer(string[2], {NGRAMS})"), "pool of integers"),
        (&format!("TfIdfVectorizer(int64[1, 2, 3], {NGRAMS})"), "rank-mismatch"),
        (
            "TfIdfVectorizer(int64[2], min_gram_length=1, max_gram_length=1, ngram_indexes=[-1])",
            "not negative",
        ),
    ]);
}
