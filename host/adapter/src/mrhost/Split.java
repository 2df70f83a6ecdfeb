package mrhost;

import java.io.DataInput;
import java.io.DataOutput;
import java.io.IOException;
import org.apache.hadoop.fs.Path;

/** One of the map tasks that mrhost has planned. */
final class Split {
  final String file;
  final long start;
  final long length;

  /** The serialized split, which only the child process decodes. */
  final byte[] descriptor;

  Split(DataInput in) throws IOException {
    file = Wire.readText(in);
    start = in.readLong();
    length = in.readLong();
    descriptor = Wire.readBytes(in);
  }

  void write(DataOutput out) throws IOException {
    Wire.writeText(out, file);
    out.writeLong(start);
    out.writeLong(length);
    Wire.writeBytes(out, descriptor, descriptor.length);
  }

  Path getPath() {
    return new Path(file);
  }
}
