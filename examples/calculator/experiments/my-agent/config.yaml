train: node train.mjs
eval: node eval.mjs
