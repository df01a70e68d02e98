import { execFileSync } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import { type AddressInfo, connect } from "node:net";
import path from "node:path";
import { pipeline } from "node:stream";
import { createServer } from "node:tls";

export interface Front {
  url: string;
  /** The file of its CA, which no system trusts. */
  ca: string;
  close: () => void;
}

/** Serves a plain HTTP address over TLS, as a team's proxy does. Its files go into `folder`. */
export async function startFront(folder: string, behind: string): Promise<Front> {
  const issue = (options: string): void => {
    const args = `req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes ${options}`.split(" ");
    execFileSync("openssl", args, { cwd: folder, stdio: "pipe" });
  };
  issue("-keyout ca.key -out ca.pem -subj /CN=authority");
  issue(
    "-keyout server.key -out server.pem -subj /CN=server -CA ca.pem -CAkey ca.key " +
      "-addext basicConstraints=CA:FALSE -addext subjectAltName=IP:127.0.0.1",
  );
  const read = (name: string): Buffer => fs.readFileSync(path.join(folder, name));
  const { hostname, port } = new URL(behind);
  const server = createServer({ key: read("server.key"), cert: read("server.pem") }, (client) =>
    pipeline(client, connect(Number(port), hostname), client, () => undefined),
  ).listen(0, "127.0.0.1");
  await once(server, "listening");
  const url = `https://127.0.0.1:${(server.address() as AddressInfo).port}`;
  return { url, ca: path.join(folder, "ca.pem"), close: () => server.close() };
}
