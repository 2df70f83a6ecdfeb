package mrhost;

import java.io.IOException;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.Map;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FSDataInputStream;
import org.apache.hadoop.fs.FSDataOutputStream;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.LocalFileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.io.BytesWritable;
import org.apache.hadoop.mapreduce.TaskInputOutputContext;
import org.apache.hadoop.mapreduce.lib.output.FileOutputCommitter;
import org.apache.hadoop.mapreduce.lib.output.FileOutputFormat;

/** The files that a child reads and writes, with the task's credentials. */
final class TaskFiles {
  private static final int MAX_READERS = 32;

  private final Configuration conf;
  private final Path attemptDirectory;
  private final FileSystem outputFileSystem;
  private final Map<Integer, FSDataOutputStream> outputs = new HashMap<>();

  /** The last file that each of the child's threads has read, least recently used first. */
  private final Map<Integer, Reader> readers = new LinkedHashMap<>(16, 0.75f, true);

  TaskFiles(TaskInputOutputContext<?, ?, ?, ?> context) throws IOException {
    conf = context.getConfiguration();
    attemptDirectory = ((FileOutputCommitter) context.getOutputCommitter()).getWorkPath();
    FileSystem fileSystem = attemptDirectory.getFileSystem(conf);
    // LocalFileSystem adds checksum files, which mrhost does not write.
    outputFileSystem =
        fileSystem instanceof LocalFileSystem
            ? ((LocalFileSystem) fileSystem).getRaw()
            : fileSystem;
    Path stagedOutput = FileOutputFormat.getOutputPath(context);
    if (!outputFileSystem.exists(stagedOutput)) {
      throw new Failure(
          "this node has no directory " + stagedOutput + "; write the output to HDFS");
    }
  }

  /** Fills {@code bytes}, or truncates it at the end of the file. */
  void read(int threadId, String file, long offset, BytesWritable bytes) throws IOException {
    Reader reader = readers.get(threadId);
    if (reader == null || !reader.file.equals(file)) {
      if (reader != null || readers.size() == MAX_READERS) {
        int evictedThreadId = reader != null ? threadId : readers.keySet().iterator().next();
        readers.remove(evictedThreadId).stream.close();
      }
      reader = new Reader(file, new Path(file).getFileSystem(conf).open(new Path(file)));
      readers.put(threadId, reader);
    }
    reader.stream.seek(offset);
    int filled = 0;
    for (int count = 0; count >= 0 && filled < bytes.getLength(); filled += Math.max(count, 0)) {
      count = reader.stream.read(bytes.getBytes(), filled, bytes.getLength() - filled);
    }
    bytes.setSize(filled);
  }

  void create(int handle, String name) throws IOException {
    outputs.put(handle, outputFileSystem.create(new Path(attemptDirectory + "/" + name), false));
  }

  void write(int handle, BytesWritable bytes) throws IOException {
    outputs.get(handle).write(bytes.getBytes(), 0, bytes.getLength());
  }

  void close(int handle) throws IOException {
    outputs.remove(handle).close();
  }

  private static final class Reader {
    final String file;
    final FSDataInputStream stream;

    Reader(String file, FSDataInputStream stream) {
      this.file = file;
      this.stream = stream;
    }
  }
}
