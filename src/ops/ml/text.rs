//! Operators on strings. Their characters are not followed, so counts of words depend on the data.

use crate::ops::prelude::*;

operators![
    StringConcat = since(20, concat).batching(Batching::Lanes(batching::elementwise)),
    StringSplit = since(20, split).batching(Batching::Forbids("gives each sample a result of another size")),
    StringNormalizer =
        since(10, normalize).batching(Batching::Forbids("gives each sample a result of another size")),
    RegexFullMatch = since(20, |node| one(node.tensor(0).like()))
        .batching(Batching::Lanes(|call| batching::before_last(call, 0, &[0])))
        .load_check(cpu::ml::load_regex),
    TfIdfVectorizer = since(9, count_ngrams)
        .batching(Batching::Lanes(|call| batching::rows(call, &[0])))
        .load_check(cpu::ml::load_tf_idf),
    Tokenizer = since(1, tokenize)
        .named("com.microsoft::Tokenizer")
        .batching(Batching::Forbids("gives each sample a result of another size")),
    MurmurHash3 = since(1, hash).named("com.microsoft::MurmurHash3"),
];

fn concat(node: &Node) -> Outputs {
    one(Tensor::new(node.broadcast(node.shape(0)?, node.shape(1)?)?))
}

fn split(node: &Node) -> Outputs {
    let (shape, cuts) = (node.shape(0)?, node.int("maxsplit")?.filter(|&cuts| cuts >= 0));
    let parts = node.data_size(0, cuts.map_or(Size::Unknown, |cuts| Size::Int(cuts) + 1));
    many([Tensor::new(shape.iter().copied().chain([parts])), node.tensor(0).like()])
}

fn normalize(node: &Node) -> Outputs {
    node.choice("case_change_action", &["NONE", "LOWER", "UPPER"])?;
    node.rank_within(0, 1..=2)?;
    let mut shape = Shape::from(node.shape(0)?);
    if let [rows, _] = &mut shape[..] {
        *rows = node.same(*rows, 1, "numbers of given and allowed rows")?;
    }
    if let (Some(words), Some([_, ..])) = (shape.last_mut(), node.texts("stopwords")?) {
        // One empty string is left when all words are dropped.
        *words = node.data_size(1, (*words).max(1));
    }
    one(Tensor::new(shape))
}

fn count_ngrams(node: &Node) -> Outputs {
    node.choice("mode", &["TF", "IDF", "TFIDF"])?;
    if node.positive("min_gram_length", None)? > node.positive("max_gram_length", None)? {
        return fail(Code::BadAttribute, "has a `min_gram_length` above its `max_gram_length`");
    }
    let places = node.needs("ngram_indexes", Node::ints)?;
    let (Some(0..), Some(&last)) = (places.iter().min(), places.iter().max()) else {
        return fail(Code::BadAttribute, "needs `ngram_indexes` that are not empty and not negative");
    };
    let has_words = node.texts("pool_strings")?.is_some_and(|pool| !pool.is_empty());
    if let Some(dtype) = node.tensor(0).dtype.filter(|&dtype| has_words != (dtype == DType::String)) {
        let pool = if has_words { "strings" } else { "integers" };
        return fail(Code::DtypeMismatch, format!("cannot look up {dtype} in a pool of {pool}"));
    }
    node.rank_within(0, 0..=2)?;
    let rows = node.shape(0)?.iter().rev().skip(1).copied();
    one(Tensor::new(rows.chain([Size::Int(last) + 1])))
}

fn tokenize(node: &Node) -> Outputs {
    node.rank_within(0, 1..=2)?;
    let (shape, count) = (node.shape(0)?, node.tensor(0).count());
    if !node.assume(count.at_least(1), "Tokenizer gets a string, without which it adds no axis") {
        return if count == Size::ZERO {
            one(node.tensor(0).like())
        } else {
            unknown("its input may be empty")
        };
    }
    one(Tensor::new(shape.iter().copied().chain([node.data_size(0, Size::Unknown)])))
}

fn hash(node: &Node) -> Outputs {
    one(node.tensor(0).like().of(if node.flag_is_one("positive", true)? {
        DType::Uint32
    } else {
        DType::Int32
    }))
}
