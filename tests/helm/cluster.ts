import { type ChildProcess, spawn } from "node:child_process";
import { generateKeyPairSync, randomUUID } from "node:crypto";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { eventually } from "../browser/support/wait.ts";
import { freePort } from "../compose/support/ports.ts";
import { run, toolFolder } from "../compose/support/run.ts";

const PROGRAMS = path.join(toolFolder("PANTHEON_TEST_KUBERNETES", "kubernetes"), "bin");

/** A real kube-apiserver on loopback, with a namespace that enforces the restricted standard. It has no node. */
export class Cluster {
  private readonly folder = fs.mkdtempSync(path.join(os.tmpdir(), "pantheon-kubernetes-"));
  private readonly servers: ChildProcess[] = [];

  async start(): Promise<void> {
    process.once("exit", () => this.stop());
    for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, () => process.exit(1));

    const [client, peer, port] = await Promise.all([freePort(), freePort(), freePort()]);
    const [etcd, token] = [`http://127.0.0.1:${client}`, randomUUID()];
    const { privateKey } = generateKeyPairSync("ec", { namedCurve: "P-256" });
    fs.writeFileSync(this.path("account.key"), privateKey.export({ type: "sec1", format: "pem" }));
    fs.writeFileSync(this.path("tokens"), `${token},admin,1,system:masters\n`);
    this.writeClientSettings(port, token);

    this.serve("etcd", [
      ...[`--listen-client-urls=${etcd}`, `--advertise-client-urls=${etcd}`],
      `--listen-peer-urls=http://127.0.0.1:${peer}`,
    ]);
    this.serve("kube-apiserver", [
      ...[`--etcd-servers=${etcd}`, `--secure-port=${port}`, "--cert-dir=.", "--token-auth-file=tokens"],
      ...["--bind-address=127.0.0.1", "--advertise-address=127.0.0.1", "--endpoint-reconciler-type=none"],
      ...["--service-account-key-file=account.key", "--service-account-signing-key-file=account.key"],
      ...["--service-account-issuer=test", "--authorization-mode=RBAC"],
      "--service-cluster-ip-range=10.96.0.0/24",
    ]);
    await eventually(() => this.kubectl(["get", "--raw=/readyz"])).catch((cause: unknown) => {
      const log = fs.readFileSync(this.path("log"), "utf8").slice(-4000);
      throw new Error(`kube-apiserver did not start:\n${log}`, { cause });
    });
    await this.kubectl(["create", "namespace", "pantheon"]);
    await this.kubectl(["label", "namespace", "pantheon", "pod-security.kubernetes.io/enforce=restricted"]);
  }

  kubectl(args: string[], input?: string): Promise<string> {
    return run(path.join(PROGRAMS, "kubectl"), args, { env: this.env, input });
  }

  helm(args: string[]): Promise<string> {
    return run(path.join(PROGRAMS, "helm"), args, { env: this.env });
  }

  /** Nothing is kept, so nothing needs an orderly end. */
  stop(): void {
    for (const server of this.servers.splice(0)) server.kill("SIGKILL");
    fs.rmSync(this.folder, { recursive: true, force: true, maxRetries: 5 });
  }

  private get env(): Record<string, string> {
    return { HOME: this.folder, KUBECONFIG: this.path("client.json") };
  }

  private path(name: string): string {
    return path.join(this.folder, name);
  }

  private serve(program: string, args: string[]): void {
    const log = fs.openSync(this.path("log"), "a");
    this.servers.push(
      spawn(path.join(PROGRAMS, program), args, { cwd: this.folder, env: {}, stdio: ["ignore", log, log] }),
    );
    fs.closeSync(log);
  }

  private writeClientSettings(port: number, token: string): void {
    const cluster = { server: `https://127.0.0.1:${port}`, "certificate-authority": "apiserver.crt" };
    const settings = {
      clusters: [{ name: "test", cluster }],
      users: [{ name: "test", user: { token } }],
      contexts: [{ name: "test", context: { cluster: "test", user: "test", namespace: "pantheon" } }],
      "current-context": "test",
    };
    fs.writeFileSync(this.path("client.json"), JSON.stringify(settings), { mode: 0o600 });
  }
}
