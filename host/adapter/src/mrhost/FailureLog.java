package mrhost;

import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.util.Arrays;
import java.util.Comparator;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.io.Text;
import org.apache.hadoop.mapreduce.JobContext;
import org.apache.hadoop.mapreduce.TaskAttemptID;
import org.apache.hadoop.mapreduce.lib.output.FileOutputFormat;

/**
 * The error messages of failed attempts, one file each, in a directory of the staged output.
 *
 * <p>Only the ApplicationMaster has Hadoop's copy of them, and it may exit before the client polls.
 */
final class FailureLog {
  /** Hidden, so that no output of a job can have this name. */
  private static final String DIRECTORY_NAME = "_mrhost-failures";

  private static final Pattern TASK_ID = Pattern.compile("task(_\\d+_\\d+_[mr]_\\d+)");
  private static final int BUFFER_BYTES = 4096;

  private final Path directory;
  private final FileSystem fileSystem;

  FailureLog(JobContext job) throws IOException {
    directory = new Path(FileOutputFormat.getOutputPath(job), DIRECTORY_NAME);
    fileSystem = directory.getFileSystem(job.getConfiguration());
  }

  void createDirectory() throws IOException {
    fileSystem.mkdirs(directory);
  }

  void deleteDirectory() throws IOException {
    if (!fileSystem.delete(directory, true) && fileSystem.exists(directory)) {
      throw new Failure("cannot delete " + directory);
    }
  }

  /** Creates no directory, so an attempt that outlives the job cannot write into its output. */
  void writeMessage(TaskAttemptID attempt, String message) {
    Path file = new Path(directory, attempt.toString());
    short replication = fileSystem.getDefaultReplication(file);
    long blockSize = fileSystem.getDefaultBlockSize(file);
    try (DataOutputStream out =
        fileSystem.createNonRecursive(file, true, BUFFER_BYTES, replication, blockSize, null)) {
      Text.writeString(out, message);
    } catch (IOException e) {
      System.err.println("cannot write the attempt's error to " + file + ": " + e);
    }
  }

  /** Prints the latest message, if any, of the first task that {@code diagnostics} names. */
  void reportFailedTask(String diagnostics) {
    Matcher task = TASK_ID.matcher(diagnostics);
    if (!task.find()) {
      return;
    }
    String prefix = "attempt" + task.group(1) + "_";
    try {
      FileStatus[] files = fileSystem.listStatus(directory, f -> f.getName().startsWith(prefix));
      if (files.length == 0) {
        return;
      }
      Arrays.sort(files, Comparator.comparing(f -> TaskAttemptID.forName(f.getPath().getName())));
      Path latestFile = files[files.length - 1].getPath();
      try (DataInputStream in = fileSystem.open(latestFile)) {
        Monitor.printEvent("failed", latestFile.getName() + "\t" + Text.readString(in));
      }
    } catch (IOException e) {
      // The caller still reports the diagnostics.
      e.printStackTrace();
    }
  }
}
