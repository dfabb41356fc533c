use crate::support::rows::{gives, needs, refuses};

#[test]
fn explicit_and_implicit_outputs() {
    gives(&[
        (r#"Einsum(float32[b, n, 4], float32[b, 4, m], equation="bij, bjk -> bik")"#, "float32[b, n, m]"),
        (r#"Einsum(float32[n, 2, 3], equation="baZ")"#, "float32[3, 2, n]"),
        (r#"Einsum(int32[n], int32[n], equation="i,i")"#, "int32[]"),
        (r#"Einsum(float32[], equation="->")"#, "float32[]"),
        (r#"Einsum(float32[b, 3, 3], equation="...ii->...i")"#, "float32[b, 3]"),
        (r#"Einsum(float32[2, b, 3], equation="j...i")"#, "float32[b, 3, 2]"),
    ]);
}

#[test]
fn labels_broadcast_between_operands_only() {
    gives(&[
        (r#"Einsum(float32[1, n, 4], float32[b, 1, 4], equation="...d,...d")"#, "float32[b, n]"),
        (r#"Einsum(float32[2, 1], float32[2, 0], equation="ij,ij->ij")"#, "float32[2, 0]"),
    ]);
    needs(&[
        (r#"Einsum(float32[n, 3], equation="ii")"#, "n == 3"),
        (r#"Einsum(float32[n], float32[3], equation="i,i")"#, "n == 1 or n == 3"),
    ]);
}

#[test]
fn an_unknown_rank_spoils_only_the_ellipsis() {
    gives(&[
        (r#"Einsum(float32[...], float32[4, m], equation="ij,jk->jk")"#, "float32[4, m]"),
        (r#"Einsum(float32[...], float32[4, m], equation="...j,jk")"#, "float32[...]"),
    ]);
}

#[test]
fn errors() {
    refuses(&[
        (r#"Einsum(float32[2, 3], float32[4, 5], equation="ij,jk")"#, "gets both 3 and 4 for `j`"),
        (r#"Einsum(float32[1, 3], equation="ii")"#, "diagonal"),
        (r#"Einsum(float32[2, 3], equation="i")"#, "rank-mismatch"),
        (r#"Einsum(float32[2], equation="...ij")"#, "rank-mismatch"),
        (r#"Einsum(float32[2], equation="i,j")"#, "bad-arity"),
        (r#"Einsum(float32[2], equation="i->ii")"#, "repeats `i`"),
        (r#"Einsum(float32[2], equation="i->j")"#, "no input has `j`"),
        (r#"Einsum(float32[2], equation="..i")"#, "not letters"),
        (r#"Einsum(float32[2], equation="...i...")"#, "not letters"),
        ("Einsum(float32[2])", "lacks the attribute"),
    ]);
}
