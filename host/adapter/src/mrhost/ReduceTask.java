package mrhost;

import java.io.IOException;
import org.apache.hadoop.io.BytesWritable;
import org.apache.hadoop.mapreduce.Reducer;

/** Passes a partition's chunks to the child process, which merges and reduces them. */
public final class ReduceTask
    extends Reducer<BytesWritable, BytesWritable, BytesWritable, BytesWritable> {
  @Override
  public void run(Context context) throws IOException, InterruptedException {
    new Child(context) {
      @Override
      BytesWritable nextInputItem() throws IOException, InterruptedException {
        return context.nextKeyValue() ? context.getCurrentValue() : null;
      }
    }.run();
  }
}
