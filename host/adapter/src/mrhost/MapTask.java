package mrhost;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.Iterator;
import org.apache.hadoop.io.BytesWritable;
import org.apache.hadoop.io.NullWritable;
import org.apache.hadoop.mapreduce.Mapper;
import org.apache.hadoop.mapreduce.Partitioner;

/**
 * Maps a bundle in the child process, and writes its chunks into Hadoop's shuffle.
 *
 * <p>A chunk's key is its partition, its split's index in the input, and a serial number. So a
 * reducer gets each split's chunks contiguously, and the splits in input order.
 */
public final class MapTask
    extends Mapper<NullWritable, NullWritable, BytesWritable, BytesWritable> {
  @Override
  public void run(Context context) throws IOException, InterruptedException {
    Bundle bundle = (Bundle) context.getInputSplit();
    Iterator<Split> splits = bundle.splits.iterator();
    new Child(context) {
      private long serial;

      @Override
      BytesWritable nextInputItem() {
        return splits.hasNext() ? new BytesWritable(splits.next().descriptor) : null;
      }

      @Override
      void recordBytesRead(int byteCount) throws IOException, InterruptedException {
        bundle.bytesRead += byteCount;
        // Only this makes Hadoop ask the reader for its progress.
        context.nextKeyValue();
      }

      @Override
      void shuffle(int partition, int splitIndex, BytesWritable chunk)
          throws IOException, InterruptedException {
        ByteBuffer key =
            ByteBuffer.allocate(16).putInt(partition).putInt(splitIndex).putLong(serial++);
        context.write(new BytesWritable(key.array()), chunk);
      }
    }.run();
  }

  /** Sends a chunk to the partition in its key. */
  public static final class ChunkPartitioner extends Partitioner<BytesWritable, BytesWritable> {
    @Override
    public int getPartition(BytesWritable key, BytesWritable chunk, int reducerCount) {
      return ByteBuffer.wrap(key.getBytes()).getInt();
    }
  }
}
