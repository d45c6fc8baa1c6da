import org.tensorflow.Result;
import org.tensorflow.SavedModelBundle;
import org.tensorflow.ndarray.Shape;
import org.tensorflow.types.TFloat32;

/** Usage: Loop MODEL CALLS close|leak CALLS_PER_COLLECTION. The last may be 0. */
public final class Loop {
  private Loop() {}

  public static void main(String[] args) {
    int calls = Integer.parseInt(args[1]);
    int perCollection = Integer.parseInt(args[3]);
    try (SavedModelBundle model = SavedModelBundle.load(args[0], "serve")) {
      for (int i = 1; i <= calls; i++) {
        try (TFloat32 x = TFloat32.tensorOf(Shape.of(1, 8))) {
          Result result =
              model
                  .session()
                  .runner()
                  .feed("serving_default_x", x)
                  .fetch("StatefulPartitionedCall")
                  .run();
          if (args[2].equals("close")) {
            result.close();
          }
        }
        if (perCollection > 0 && i % perCollection == 0) {
          System.gc();
        }
      }
    }
  }
}
