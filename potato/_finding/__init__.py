"""Finding tubers: `network` looks at a `thumbnail` and makes a `guess`, which `colours` checks.

`outlines` traces that on the whole picture, or `rims` with a trained model. Then `counting` parts
the tubers and judges each.
"""
