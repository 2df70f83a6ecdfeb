package mrhost;

import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.EOFException;
import java.io.File;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.util.concurrent.TimeUnit;
import org.apache.hadoop.io.BytesWritable;
import org.apache.hadoop.mapreduce.TaskCounter;
import org.apache.hadoop.mapreduce.TaskID;
import org.apache.hadoop.mapreduce.TaskInputOutputContext;
import org.apache.hadoop.mapreduce.TaskType;

/** Runs {@code mrhost task}, and answers the requests that {@code runner/yarn/jvm.rs} lists. */
abstract class Child {
  private static final String HOST_FILE = "mrhost-host";

  private final TaskInputOutputContext<?, ?, ?, ?> context;
  private final TaskFiles files;
  private final BytesWritable bytes = new BytesWritable();
  private DataInputStream requests;
  private DataOutputStream replies;

  Child(TaskInputOutputContext<?, ?, ?, ?> context) throws IOException {
    this.context = context;
    files = new TaskFiles(context);
  }

  /** Returns the task's next split or chunk, or null after the last. */
  abstract BytesWritable nextInputItem() throws IOException, InterruptedException;

  void recordBytesRead(int byteCount) throws IOException, InterruptedException {}

  void shuffle(int partition, int splitIndex, BytesWritable chunk)
      throws IOException, InterruptedException {
    throw new Failure("only a map task can feed the shuffle");
  }

  final void run() throws IOException, InterruptedException {
    try {
      runProcess();
    } catch (IOException | RuntimeException e) {
      new FailureLog(context).writeMessage(context.getTaskAttemptID(), e.toString());
      throw e;
    }
  }

  private void runProcess() throws IOException, InterruptedException {
    if (readElfMachine(HOST_FILE) != readElfMachine("/proc/self/exe")) {
      throw new Failure(
          "mrhost is built for another processor than this node's "
              + System.getProperty("os.arch")
              + "; name builds for it in mrhost.yarn.host and mapreduce.job.jar");
    }
    Process process = new ProcessBuilder(new File(HOST_FILE).getAbsolutePath(), "task").start();
    StderrCopier stderrCopier = new StderrCopier(process.getErrorStream());
    stderrCopier.start();
    requests = new DataInputStream(process.getInputStream());
    replies = new DataOutputStream(process.getOutputStream());
    try {
      sendAssignment();
      while (serveRequest(requests.readByte())) {
        replies.flush();
        context.progress();
      }
      if (process.waitFor() != 0) {
        throw new Failure(stderrCopier.getFailureMessage(process.exitValue()));
      }
    } catch (IOException e) {
      // If the child has exited, its error is the cause. Otherwise it is blocked on this JVM.
      boolean hasExited = process.waitFor(e instanceof EOFException ? 10 : 1, TimeUnit.SECONDS);
      throw hasExited ? new Failure(stderrCopier.getFailureMessage(process.exitValue())) : e;
    } finally {
      process.destroy();
    }
  }

  /**
   * Reads an ELF file's {@code e_machine}. Java would run another architecture's file as a script.
   */
  private static short readElfMachine(String program) throws IOException {
    try (RandomAccessFile file = new RandomAccessFile(program, "r")) {
      file.seek(18);
      return file.readShort();
    }
  }

  private void sendAssignment() throws IOException, InterruptedException {
    TaskID task = context.getTaskAttemptID().getTaskID();
    Container container = new Container(context.getConfiguration(), task.getTaskType());
    replies.writeInt(task.getTaskType() == TaskType.REDUCE ? 1 : 0);
    replies.writeInt(task.getId());
    replies.writeInt(container.getCoreCount());
    replies.writeLong(container.getEngineBytes());
    for (BytesWritable item; (item = nextInputItem()) != null; ) {
      item.write(replies);
    }
    replies.writeInt(0);
    replies.flush();
  }

  /** Serves one request, and returns whether more follow. */
  private boolean serveRequest(byte request) throws IOException, InterruptedException {
    switch (request) {
      case 'r':
        bytes.setSize(requests.readInt());
        files.read(requests.readInt(), Wire.readText(requests), requests.readLong(), bytes);
        bytes.write(replies);
        recordBytesRead(bytes.getLength());
        return true;
      case 's':
        shuffle(requests.readInt(), requests.readInt(), readBytes());
        return true;
      case 'c':
        files.create(requests.readInt(), Wire.readText(requests));
        return true;
      case 'w':
        files.write(requests.readInt(), readBytes());
        return true;
      case 'x':
        files.close(requests.readInt());
        return true;
      case 'k':
        // Hadoop has counted chunks, but its web UI should show records.
        TaskCounter counter = TaskCounter.valueOf(Wire.readText(requests));
        context.getCounter(counter).setValue(requests.readLong());
        return true;
      case 'a':
        return true;
      case 'e':
        return false;
      default:
        throw new Failure("mrhost.yarn.host made the unknown request " + request);
    }
  }

  private BytesWritable readBytes() throws IOException {
    bytes.readFields(requests);
    return bytes;
  }
}
