package mrhost;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import org.apache.hadoop.mapreduce.Job;
import org.apache.hadoop.mapreduce.JobID;
import org.apache.hadoop.mapreduce.JobStatus;
import org.apache.hadoop.mapreduce.TaskCompletionEvent;
import org.apache.hadoop.yarn.api.records.ApplicationId;
import org.apache.hadoop.yarn.api.records.ApplicationReport;
import org.apache.hadoop.yarn.api.records.FinalApplicationStatus;
import org.apache.hadoop.yarn.api.records.YarnApplicationState;
import org.apache.hadoop.yarn.client.api.YarnClient;
import org.apache.hadoop.yarn.exceptions.YarnException;

/** Reports a submitted job's status to mrhost. */
final class Monitor {
  /** After this time in the queue, the application's diagnostics are reported. */
  private static final long QUEUE_NOTICE_DELAY_MS = 30_000;

  private final Job job;
  private ApplicationReport report;
  private int seenEventCount;
  private String lastStatus = "";

  Monitor(Job job) {
    this.job = job;
  }

  /** Prints an event line, which its prefix distinguishes from Hadoop's output, always in UTF-8. */
  static void printEvent(String kind, String text) {
    String line = "\nmrhost\t" + kind + "\t" + text.replace('\n', '\0') + "\n";
    byte[] bytes = line.getBytes(UTF_8);
    System.out.write(bytes, 0, bytes.length);
    System.out.flush();
  }

  /** Blocks until the application has finished. */
  void waitForCompletion() throws IOException, InterruptedException, YarnException {
    JobID id = job.getJobID();
    ApplicationId application =
        ApplicationId.newInstance(Long.parseLong(id.getJtIdentifier()), id.getId());
    long submitTime = System.currentTimeMillis();
    // Not closed: the process is about to end, and closing takes time.
    YarnClient yarn = Cluster.connect(job.getConfiguration());
    report = yarn.getApplicationReport(application);
    printEvent("status", application + ", tracking address " + report.getTrackingUrl());
    while (report.getFinalApplicationStatus() == FinalApplicationStatus.UNDEFINED) {
      if (report.getYarnApplicationState() == YarnApplicationState.RUNNING) {
        reportTasks();
      } else if (System.currentTimeMillis() - submitTime > QUEUE_NOTICE_DELAY_MS
          && lastStatus.isEmpty()) {
        printEventIfChanged("status", "waiting in the queue: " + report.getDiagnostics());
      }
      Thread.sleep(Job.getProgressPollInterval(job.getConfiguration()));
      report = yarn.getApplicationReport(application);
    }
    reportTasks();
  }

  /**
   * Uses the ResourceManager's status: with no history server, Hadoop's client reports every
   * finished job as successful.
   */
  void requireSuccess(FailureLog failureLog) throws Failure {
    FinalApplicationStatus status = report.getFinalApplicationStatus();
    if (status != FinalApplicationStatus.SUCCEEDED) {
      failureLog.reportFailedTask(report.getDiagnostics());
      throw new Failure(report.getApplicationId() + " " + status + ": " + report.getDiagnostics());
    }
    reportProgress(1, 1);
  }

  private void reportProgress(float mapProgress, float reduceProgress) {
    String reduce = job.getNumReduceTasks() > 0 ? "" + (int) (reduceProgress * 100) : "";
    printEventIfChanged("progress", (int) (mapProgress * 100) + "\t" + reduce);
  }

  private void reportTasks() throws InterruptedException {
    try {
      JobStatus status = job.getStatus();
      if (status.getState() == JobStatus.State.RUNNING) {
        reportProgress(status.getMapProgress(), status.getReduceProgress());
      }
      TaskCompletionEvent[] events;
      while ((events = job.getTaskCompletionEvents(seenEventCount, 1000)).length > 0) {
        for (TaskCompletionEvent event : events) {
          reportAttempt(event);
          seenEventCount++;
        }
      }
    } catch (IOException e) {
      // The ApplicationMaster may have ended, or be starting again.
      e.printStackTrace();
    }
  }

  private void reportAttempt(TaskCompletionEvent event) throws IOException, InterruptedException {
    boolean isLastAttempt = event.getStatus() == TaskCompletionEvent.Status.TIPFAILED;
    if (isLastAttempt || event.getStatus() == TaskCompletionEvent.Status.FAILED) {
      String reasons = String.join("\n", job.getTaskDiagnostics(event.getTaskAttemptId()));
      printEvent(isLastAttempt ? "failed" : "retried", event.getTaskAttemptId() + "\t" + reasons);
    }
  }

  private void printEventIfChanged(String kind, String status) {
    if (!status.equals(lastStatus)) {
      lastStatus = status;
      printEvent(kind, status);
    }
  }
}
