package mrhost;

import java.io.DataInput;
import java.io.DataOutput;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import org.apache.hadoop.io.Writable;
import org.apache.hadoop.mapreduce.InputSplit;

/** The splits that one container maps. Hadoop treats them as one split. */
public final class Bundle extends InputSplit implements Writable {
  final List<Split> splits = new ArrayList<>();

  /** The hosts that store the splits. They are set only in the client. */
  String[] hosts = {};

  /** The number of input bytes that the task has read. */
  volatile long bytesRead;

  @Override
  public long getLength() {
    return splits.stream().mapToLong(split -> split.length).sum();
  }

  @Override
  public String[] getLocations() {
    return hosts;
  }

  @Override
  public void write(DataOutput out) throws IOException {
    out.writeInt(splits.size());
    for (Split split : splits) {
      split.write(out);
    }
  }

  @Override
  public void readFields(DataInput in) throws IOException {
    for (int remaining = in.readInt(); remaining > 0; remaining--) {
      splits.add(new Split(in));
    }
  }

  @Override
  public String toString() {
    Split first = splits.get(0);
    String others = splits.size() > 1 ? " and " + (splits.size() - 1) + " more" : "";
    return first.file + ":" + first.start + "+" + first.length + others;
  }
}
