//! Sizes that pass through tensors as their elements.

use crate::support::rows::computes;

#[test]
fn integers_give_formulas() {
    computes(&[
        ("Add(s, [1, 2])", "[n + 1, m + 2]"),
        ("Sub(Mul(n, 3), n)", "[2*n]"),
        ("Div(s, 2)", "[n // 2, m // 2]"),
        ("Mod(n, 4)", "[n % 4]"),
        ("Pow(n, 2)", "[n*n]"),
        ("Sum(n, m, 1)", "[n + m + 1]"),
        ("Max(Min(n, 8), 1)", "[min(n, 8)]"),
        ("Clip(n, 0, 8)", "[min(n, 8)]"),
        ("Abs(Neg(n))", "[n]"),
        ("Relu(Sub(n, 3))", "[max(n - 3, 0)]"),
        ("Sign(n)", "[1]"),
        ("CumSum(s, 0)", "[n, n + m]"),
        ("CumSum(s, 0, exclusive=1)", "[0, n]"),
    ]);
}

#[test]
fn division_truncates_and_mod_follows_the_divisor() {
    computes(&[
        ("Neg(Div([-7, 7], [2, -2]))", "[3, 3]"),
        ("Neg(Div(Neg(n), 2))", "[n // 2]"),
        ("Mod(-7, 3)", "[2]"),
        ("Neg(Mod(7, -3))", "[2]"),
        ("Neg(Mod(-7, 3, fmod=1))", "[1]"),
    ]);
}

#[test]
fn what_is_undefined_or_wraps_is_unknown() {
    computes(&[
        ("Div(n, 0)", "[~]"),
        ("Add(9223372036854775807, 1)", "[~]"),
        ("Add(uint8[]{200}, uint8[]{100})", "[~]"),
    ]);
}

#[test]
fn conditions_choose() {
    computes(&[
        ("Where(Equal(Concat(s, [-1], axis=0), -1), 1, Concat(s, [-1], axis=0))", "[n, m, 1]"),
        ("Where(Greater(n, 4), 2, 3)", "[2 if n >= 5 else 3]"),
        ("And(GreaterOrEqual(n, 1), Not(Less(m, 1)))", "[1]"),
        ("Or(LessOrEqual(n, 0), Xor(true, true))", "[0]"),
        ("Where(bool[], n, n)", "[n]"),
        ("Where(bool[], n, m)", "[~]"),
    ]);
}

#[test]
fn floats_are_followed_while_they_are_exact() {
    computes(&[
        ("Floor(Mul(Cast(n, to=float32), 1.5))", "[3*n // 2]"),
        ("Ceil(Div(Cast(n, to=float32), 3.0))", "[(n + 2) // 3]"),
        ("Sqrt(Round(16.5))", "[4]"),
        ("Reciprocal(0.25)", "[4]"),
        ("Mul(Cast(n, to=float32), 0.1)", "[~]"),
        ("Mul(Div(Cast(n, to=float32), 49.0), 49.0)", "[~]"),
    ]);
}
