//! The operators with subgraphs. Their shape rules are part of the walk, in `infer/control`.

use super::{
    operator::{Control, control},
    prelude::*,
};

operators![
    If = control(1, Control::If).signature("bool -> _+").batching(Batching::Branches).forms(&steps::IF),
    Loop = control(1, Control::Loop)
        .signature("int64?, bool?, _* -> _+")
        .batching(Batching::Loops)
        .load_check(cpu::control::load_loop)
        .forms(&steps::LOOP),
    Scan = control(8, Control::Scan)
        .signature("int64?, _+ -> _+")
        .control(9, Control::Scan)
        .signature("_+ -> _+")
        .batching(Batching::Scans)
        .load_check(cpu::control::load_scan)
        .forms(&steps::SCAN),
    SequenceMap =
        control(17, Control::SequenceMap).signature("_+ -> _+").load_check(cpu::control::load_sequence_map),
];
