// The Helm chart, before a real API server. No pod is run, and no network policy is enforced.

import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { after, before, describe, it } from "node:test";
import { ROOT } from "../compose/support/run.ts";
import { Cluster } from "./cluster.ts";

const CHART = path.join(ROOT, "deploy/helm/pantheon");

type Values = "least" | "full";

interface Rule {
  ports: { port: number }[];
  from?: object[];
  to?: { ipBlock?: { cidr: string; except?: string[] } }[];
}

/** The parts of the objects that the tests read. */
interface Specs {
  Deployment: {
    template: {
      spec: {
        terminationGracePeriodSeconds: number;
        containers: [{ env: { name: string; value: string }[] }];
      };
    };
  };
  NetworkPolicy: { policyTypes: string[]; ingress?: Rule[]; egress: Rule[] };
  Service: { ports: { name: string }[] };
}

const cluster = new Cluster();

describe("the Helm chart", () => {
  let least: Specs;
  let full: Specs;

  before(async () => {
    await cluster.start();
    [least, full] = [await admit(await render("least")), await admit(await render("full"))];
  });
  after(() => cluster.stop());

  it("passes helm lint", async () => {
    for (const values of ["least", "full"] as const) {
      assert.doesNotMatch(
        await cluster.helm(["lint", "--strict", CHART, file(values)]),
        /WARNING|ERROR|Fail/,
      );
    }
  });

  it("is admitted under the restricted standard, with only what is switched on", () => {
    const always = ["Deployment", "NetworkPolicy", "PodDisruptionBudget", "Service"];
    assert.deepEqual(Object.keys(least).sort(), always);
    assert.deepEqual(Object.keys(full).sort(), [...always, "Ingress"].sort());
    assert.deepEqual(
      [least, full].map(({ Service }) => Service.ports.map(({ name }) => name)),
      [["api"], ["admin", "api", "metrics"]],
    );
  });

  it("would not be admitted with a weaker pod, a misspelt field or a bad range", async () => {
    const manifests = await render("least");
    for (const [good, bad, refusal] of [
      ["allowPrivilegeEscalation: false", "allowPrivilegeEscalation: true", /would violate PodSecurity/],
      ["readinessProbe", "readynessProbe", /unknown field/],
      ["10.0.0.5/32", "10.0.0.5/33", /valid CIDR/],
    ] as const) {
      await assert.rejects(admit(manifests.replace(good, bad)), refusal);
    }
  });

  it("installs, upgrades, rolls back and uninstalls", async () => {
    const replicas = () => cluster.kubectl(["get", "deploy/pantheon", "--output=jsonpath={.spec.replicas}"]);
    assert.match(await cluster.helm(["install", "pantheon", CHART, file("least")]), /token create USER/);
    await cluster.helm(["upgrade", "pantheon", CHART, file("full")]);
    assert.equal(await replicas(), "3");
    await cluster.helm(["rollback", "pantheon"]);
    assert.equal(await replicas(), "2");
    await cluster.helm(["uninstall", "pantheon"]);
    await assert.rejects(replicas(), /not found/);
  });

  it("names only variables that the engine reads", () => {
    // The server's crate alone reads the environment.
    const source = textsIn(path.join(ROOT, "crates/server/src")).map((text) => text.split("#[cfg(test)]")[0]);
    const unknown = (text: string) =>
      (text.match(/PANTHEON_[A-Z_]+/g) ?? [])
        .map((name) => name.replace(/_FILE$/, ""))
        .filter((name) => !source.some((code) => code?.includes(`"${name}"`)));
    const chart = [...textsIn(CHART), JSON.stringify([variables(least), variables(full)])].join("\n");
    assert.deepEqual(unknown(chart), []);
    assert.ok(unknown(chart.replaceAll("DRAIN_SECS", "DRAIN_SECONDS")).includes("PANTHEON_DRAIN_SECONDS"));
  });

  it("passes settings on as written, and secrets as files, and outlasts the drain", () => {
    const given = variables(full);
    assert.equal(given.PANTHEON_USER_REQUESTS_PER_MINUTE, "1000000");
    assert.equal(given.PANTHEON_JOB_BUDGET_USD, "2.5");
    assert.equal(given.PANTHEON_AUDIT_TEXT, "false");
    assert.equal(given.PANTHEON_REPOS, "git.example.test/$$(HOME)/*, {a}: #b");
    assert.match(given.PANTHEON_KNOWN_HOSTS ?? "", /AAAA\nb\.example/);
    assert.deepEqual(
      Object.keys(given).filter((name) => /KEY|TOKEN|URL/.test(name)),
      ["GITHUB_TOKEN_FILE", "PANTHEON_DATABASE_URL_FILE", "PANTHEON_SIGNING_KEY_FILE"],
    );
    assert.equal(given.PANTHEON_DRAIN_SECS, "120");
    assert.equal(full.Deployment.template.spec.terminationGracePeriodSeconds, 135);
  });

  it("denies all traffic but what is named, and the metadata services", () => {
    const ports = (rules: Rule[] = []) => rules.map((rule) => rule.ports.map(({ port }) => port).join());
    assert.deepEqual(least.NetworkPolicy.policyTypes, ["Ingress", "Egress"]);
    assert.deepEqual(ports(least.NetworkPolicy.ingress), []);
    assert.deepEqual(ports(least.NetworkPolicy.egress), ["53,53", "5432", "443", "22,443"]);
    assert.deepEqual(ports(full.NetworkPolicy.ingress), ["7421", "7420", "7422"]);
    assert.deepEqual(ports(full.NetworkPolicy.egress), ["53,53", "6432", "22,443", "7430"]);

    for (const { ingress = [], egress } of [least.NetworkPolicy, full.NetworkPolicy]) {
      // A rule without peers is open to all.
      for (const rule of [...ingress, ...egress]) assert.ok((rule.from ?? rule.to)?.length);
    }
    for (const { to } of least.NetworkPolicy.egress.slice(2)) {
      assert.ok(to?.[0]?.ipBlock?.except?.includes("169.254.0.0/16"));
      assert.ok(to?.[1]?.ipBlock?.except?.includes("fc00::/7"));
    }
  });

  it("refuses a wrong value, and names it", async () => {
    await assert.rejects(cluster.helm(["template", CHART]), /Set image\.repository/);
    for (const [values, change, refusal] of [
      ["least", "replica=3", /'replica' not allowed/],
      ["least", 'replicas="many"', /\/replicas.*want integer/],
      ["least", "secrets.PANTHEON_SIGNING_KEY=null", /missing property 'PANTHEON_SIGNING_KEY'/],
      ["least", 'settings.GITHUB_TOKEN="dummy"', /name that in secrets\.GITHUB_TOKEN/],
      ["least", "settings.PANTHEON_DRAIN_SECS=5", /Set drainSeconds/],
      ["least", "networkPolicy.database.to=[]", /Name your PostgreSQL/],
      ["least", "networkPolicy.api.from=[{}]", /\/networkPolicy\/api\/from\/0/],
      ["full", 'ingress.tlsSecret=""', /needs ingress\.host, and ingress\.tlsSecret/],
      ["full", "networkPolicy.api.from=[]", /Name its controller/],
    ] as const) {
      await assert.rejects(render(values, `--set-json=${change}`), refusal);
    }
  });
});

function file(values: Values): string {
  return `--values=${path.join(import.meta.dirname, `${values}.yaml`)}`;
}

function render(values: Values, ...flags: string[]): Promise<string> {
  return cluster.helm(["template", "pantheon", CHART, file(values), ...flags]);
}

/** Gives the objects as the server would store them. A Deployment that breaks the standard only earns a warning. */
async function admit(manifests: string): Promise<Specs> {
  const flags = ["--dry-run=server", "--warnings-as-errors", "--output=json", "--filename=-"];
  const { items } = JSON.parse(await cluster.kubectl(["apply", ...flags], manifests)) as {
    items: { kind: string; spec: unknown }[];
  };
  return Object.fromEntries(items.map(({ kind, spec }) => [kind, spec])) as unknown as Specs;
}

function variables({ Deployment }: Specs): Record<string, string> {
  const [{ env }] = Deployment.template.spec.containers;
  return Object.fromEntries(env.map(({ name, value }) => [name, value]));
}

function textsIn(folder: string): string[] {
  return fs
    .readdirSync(folder, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => fs.readFileSync(path.join(entry.parentPath, entry.name), "utf8"));
}
