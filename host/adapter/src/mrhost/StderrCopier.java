package mrhost;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.InputStream;
import java.util.Arrays;

/** Copies the child process's stderr into the container's log, and keeps its tail. */
final class StderrCopier extends Thread {
  private static final int TAIL_BYTES = 8192;

  private final InputStream stderr;
  private volatile byte[] tail = {};

  StderrCopier(InputStream stderr) {
    this.stderr = stderr;
    setDaemon(true);
  }

  @Override
  public void run() {
    byte[] buffer = new byte[TAIL_BYTES];
    try {
      for (int count; (count = stderr.read(buffer)) >= 0; ) {
        System.err.write(buffer, 0, count);
        int keptLength = Math.min(tail.length, TAIL_BYTES - count);
        byte[] joined = Arrays.copyOfRange(tail, tail.length - keptLength, tail.length + count);
        System.arraycopy(buffer, 0, joined, keptLength, count);
        tail = joined;
      }
    } catch (IOException e) {
      System.err.println("cannot read the rest of mrhost's log: " + e);
    }
  }

  /** Returns the exited child's last error message, or else the whole tail. */
  String getFailureMessage(int exitCode) throws InterruptedException {
    // A process that the library started may keep the stream open.
    join(5000);
    String text = "\n" + new String(tail, UTF_8).trim();
    String marker = "\nerror: ";
    if (text.contains(marker)) {
      return text.substring(text.lastIndexOf(marker) + marker.length());
    }
    return ("mrhost ended with exit code " + exitCode + text).trim();
  }
}
