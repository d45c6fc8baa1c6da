"""Usage: session.py MODEL. Restores the model's variables, and calls it 30 times."""

import sys

import numpy as np
import tensorflow as tf

v1 = tf.compat.v1
with v1.Session(graph=tf.Graph()) as session:
    v1.saved_model.load(session, ["serve"], sys.argv[1])
    total = 0.0
    for i in range(30):
        metadata = v1.RunMetadata()
        y = session.run(
            "StatefulPartitionedCall:0",
            {"serving_default_x:0": np.full([1, 8], i, np.float32)},
            options=v1.RunOptions(output_partition_graphs=True),
            run_metadata=metadata,
        )
        assert metadata.partition_graphs and not metadata.HasField("step_stats")
        total += y[0, 0]
print(int(total))
