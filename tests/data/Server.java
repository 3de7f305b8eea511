/** Loads the native libraries that its arguments name, and serves until its input ends. */
public class Server {
  public static void main(String[] libraries) throws Exception {
    for (String library : libraries) System.load(library);
    System.out.println("ready");
    System.in.read();
  }
}
