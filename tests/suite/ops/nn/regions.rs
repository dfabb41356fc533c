//! Operators on boxes.

use crate::support::rows::{gives, needs, refuses};
use crate::support::types;

#[test]
fn each_region_gives_one_image() {
    gives(&[
        (
            "RoiAlign(float32[n, c, h, w], float32[k, 4], int64[k], output_height=7, output_width=5)",
            "float32[k, c, 7, 5]",
        ),
        ("MaxRoiPool(float32[n, c, h, w], float32[k, 5], pooled_shape=[2, 3])", "float32[k, c, 2, 3]"),
    ]);
    needs(&[("RoiAlign(float32[n, 1, 8, 8], float32[2, 4], [0, 2])", "n >= 3")]);
    refuses(&[
        ("RoiAlign(float32[1, 1, 8, 8], float32[2, 4], int64[3])", "regions and batch indices"),
        (
            "MaxRoiPool(float32[1, 1, 8, 8], float32[2, 4], pooled_shape=[2, 2])",
            "needs [2, 5] for the regions",
        ),
        ("MaxRoiPool(float32[1, 1, 8, 8], float32[2, 5])", "`pooled_shape`"),
    ]);
}

#[test]
fn the_data_decides_how_many_boxes_are_kept() {
    gives(&[
        ("NonMaxSuppression(float32[1, k, 4], float32[1, 3, k], [10])", "int64[~, 3]"),
        ("NonMaxSuppression(float32[1, k, 4], float32[1, 3, k])", "int64[0, 3]"),
    ]);
    refuses(&[
        ("NonMaxSuppression(float32[1, 5, 4], float32[1, 3, 6])", "the scores"),
        ("NonMaxSuppression(float32[1, 5, 4], float32[1, 3, 5], center_point_box=2)", "bad-attribute"),
    ]);
}

#[test]
fn the_kept_boxes_are_bounded_by_the_limit_per_class() {
    let kept = "kept = NonMaxSuppression(float32[1, 50, 4], float32[1, 3, 50], [10])";
    let first = |rows: i32| types(&format!("{kept}; Slice(kept, [0], [{rows}])"));
    assert_eq!(first(30), types(kept));
    assert_ne!(first(29), types(kept));
}
