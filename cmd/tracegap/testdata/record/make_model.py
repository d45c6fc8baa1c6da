"""Usage: make_model.py FOLDER. Saves y = x @ w, where w is 8 x 8 and all ones."""

import sys

import tensorflow as tf


class Sum(tf.Module):
    def __init__(self) -> None:
        self.w = tf.Variable(tf.ones([8, 8]))

    @tf.function(input_signature=[tf.TensorSpec([None, 8], tf.float32, "x")])
    def serve(self, x: tf.Tensor) -> dict[str, tf.Tensor]:
        return {"y": tf.matmul(x, self.w, name="product")}


model = Sum()
tf.saved_model.save(model, sys.argv[1], signatures=model.serve)
