package mrhost;

import java.io.IOException;

/** An error with a self-contained message. Hadoop shows it with no class name or stack trace. */
final class Failure extends IOException {
  private static final long serialVersionUID = 1;

  Failure(String message) {
    super(message);
    setStackTrace(new StackTraceElement[0]);
  }

  @Override
  public String toString() {
    return getMessage();
  }
}
