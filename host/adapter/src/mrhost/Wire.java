package mrhost;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.DataInput;
import java.io.DataOutput;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;

/** Length-prefixed bytes, text and lists. The peer is {@code runner/yarn/wire.rs}. */
final class Wire {
  private Wire() {}

  static byte[] readBytes(DataInput in) throws IOException {
    byte[] bytes = new byte[in.readInt()];
    in.readFully(bytes);
    return bytes;
  }

  static String readText(DataInput in) throws IOException {
    return new String(readBytes(in), UTF_8);
  }

  static List<String> readTexts(DataInput in) throws IOException {
    List<String> texts = new ArrayList<>();
    for (int remaining = in.readInt(); remaining > 0; remaining--) {
      texts.add(readText(in));
    }
    return texts;
  }

  static void writeBytes(DataOutput out, byte[] bytes, int length) throws IOException {
    out.writeInt(length);
    out.write(bytes, 0, length);
  }

  static void writeText(DataOutput out, String text) throws IOException {
    byte[] bytes = text.getBytes(UTF_8);
    writeBytes(out, bytes, bytes.length);
  }
}
