import { randomUUID } from "node:crypto";
import { once } from "node:events";
import fs from "node:fs";
import http from "node:http";
import https from "node:https";
import type { AddressInfo } from "node:net";
import { pipeline } from "node:stream";
import type { Docker } from "./docker.ts";
import { registryHosts } from "./registries.ts";
import { run } from "./run.ts";

const GALLERY = "open-vsx.org";

/** A company's proxy: it wants a login, and opens TLS with certificates from a CA of its own. */
export class Proxy {
  readonly passwords = { admin: `dummy-proxy-${randomUUID()}`, developer: `dummy-proxy-${randomUUID()}` };
  /** `USER STATUS URL`, for each request that was let in. */
  readonly log: string[] = [];
  /** The CA's, as PEM text. */
  certificate = "";
  private address = "";
  /** The only hosts that anything is passed on to. Any other gets a 404. */
  private registries: string[] = [];
  private debian: string[] = [];
  private readonly server = http.createServer();
  private readonly plainAgent = new http.Agent({ keepAlive: true });
  private readonly agent = new https.Agent({ keepAlive: true });

  constructor(private readonly docker: Docker) {}

  url(user: "admin" | "developer"): string {
    return `http://${user}:${this.passwords[user]}@${this.address}`;
  }

  async start(): Promise<void> {
    const { debian, others } = await registryHosts();
    this.debian = debian;
    this.registries = [...debian, ...others];
    const identity = await this.makeCertificates();
    this.agent.options.ca = fs.readFileSync("/etc/ssl/certs/ca-certificates.crt");
    const inside = new Map(
      Object.keys(this.passwords).map((user) => [
        user,
        https.createServer(identity, (request, response) => {
          this.pass(user, new URL(`https://${request.headers.host ?? ""}${request.url ?? ""}`), response);
        }),
      ]),
    );

    this.server.on("request", (request, response) => {
      const user = this.userOf(request);
      if (user) this.pass(user, new URL(request.url ?? ""), response);
      else response.writeHead(407, { "Proxy-Authenticate": 'Basic realm="test"' }).end();
    });
    this.server.on("connect", (request, socket) => {
      socket.on("error", () => socket.destroy());
      const server = inside.get(this.userOf(request) ?? "");
      if (server) {
        socket.write("HTTP/1.1 200 OK\r\n\r\n");
        server.emit("connection", socket);
      } else {
        const headers = ['Proxy-Authenticate: Basic realm="test"', "Content-Length: 0", "Connection: close"];
        socket.end(`HTTP/1.1 407 Log in\r\n${headers.join("\r\n")}\r\n\r\n`);
      }
    });

    // A bridge's gateway is an address of this machine that both builds and containers reach.
    await this.docker.run(["network", "create", "office"]);
    const format = "--format={{(index .IPAM.Config 0).Gateway}}";
    const gateway = await this.docker.run(["network", "inspect", format, "office"]);
    await once(this.server.listen(0, gateway), "listening");
    this.address = `${gateway}:${(this.server.address() as AddressInfo).port}`;
  }

  stop(): void {
    this.server.close().closeAllConnections();
    // Replies that apt asked for ahead, and never read, would keep this process alive.
    this.plainAgent.destroy();
    this.agent.destroy();
  }

  private userOf(request: http.IncomingMessage): string | undefined {
    const login = atob(request.headers["proxy-authorization"]?.replace(/^Basic /, "") ?? "");
    return Object.entries(this.passwords).find((known) => known.join(":") === login)?.[0];
  }

  private pass(user: string, url: URL, response: http.ServerResponse): void {
    const answer = (status: number, headers?: http.IncomingHttpHeaders) => {
      this.log.push(`${user} ${status} ${url.href}`);
      return response.writeHead(status, headers);
    };
    if (!this.registries.includes(url.host)) {
      answer(404).end();
      return;
    }
    const relay = (reply: http.IncomingMessage) =>
      pipeline(reply, answer(reply.statusCode ?? 502, reply.headers), () => undefined);
    const upstream = this.debian.includes(url.host)
      ? http.get(`http://${url.host}${url.pathname}`, { agent: this.plainAgent }, relay)
      : https.get(`https://${url.host}${url.pathname}`, { agent: this.agent }, relay);
    upstream.on("error", () => response.destroy());
  }

  private async makeCertificates(): Promise<{ key: Buffer; cert: Buffer }> {
    const make = (name: string, flags: string) => {
      const key = `-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout ${name}.key`;
      const line = `req -x509 ${key} -subj /CN=${name} -out ${name}.pem ${flags}`;
      return run("openssl", line.split(" "), { cwd: this.docker.folder });
    };
    const names = [...this.registries, GALLERY].map((host) => `DNS:${host}`).join(",");
    await make("ca", "-addext keyUsage=keyCertSign");
    await make(
      "proxy",
      `-CA ca.pem -CAkey ca.key -addext basicConstraints=CA:FALSE -addext subjectAltName=${names}`,
    );
    const read = (file: string) => fs.readFileSync(this.docker.path(file));
    this.certificate = read("ca.pem").toString();
    return { key: read("proxy.key"), cert: read("proxy.pem") };
  }
}
