import type { IncomingMessage } from "node:http";
import https from "node:https";
import { Readable } from "node:stream";
import { Failure, messageOf } from "../failure.ts";

export interface Init {
  method?: string;
  headers?: Record<string, string>;
  body?: string;
  signal: AbortSignal;
}

const WITHOUT_BODY = [204, 205, 304];
/** OpenSSL's codes for a certificate that leads to no trusted CA. */
const UNTRUSTED = /SELF_SIGNED|UNABLE_TO_VERIFY_LEAF|UNABLE_TO_GET_ISSUER|CERT_SIGNATURE_FAILURE/;

/** A redirect is not followed: it would carry the user's code to another address. */
export function send(url: string, init: Init, ca?: string): Promise<Response> {
  return ca && url.startsWith("https:")
    ? sendUnder(ca, url, init)
    : fetch(url, { ...init, redirect: "manual" });
}

export function unreachable(url: string, error: unknown): Failure {
  const cause = (error instanceof Error ? error.cause : undefined) ?? error;
  const words = messageOf(cause);
  if (cause instanceof Error && "code" in cause && UNTRUSTED.test(String(cause.code))) {
    const detail = `The certificate of the engine at ${url} is not trusted (${words}).`;
    const hint = "If a private CA signed it, sign in again and choose that CA's file.";
    return new Failure(detail, hint, "engine_unreachable");
  }
  return new Failure(
    `No answer from the engine at ${url}${words && ` (${words})`}.`,
    "Check that it is running, and that your login or PANTHEON_URL names it.",
    "engine_unreachable",
  );
}

/**
 * `fetch` takes no CA. The editor puts its own proxy agent in place of any that a request brings, and keeps
 * the request's `ca`.
 */
async function sendUnder(
  ca: string,
  url: string,
  { method, headers, body, signal }: Init,
): Promise<Response> {
  const reply = await new Promise<IncomingMessage>((resolve, reject) => {
    https.request(url, { method, headers, signal, ca }, resolve).on("error", reject).end(body);
  });
  const status = reply.statusCode ?? 0;
  if (!WITHOUT_BODY.includes(status)) {
    return new Response(Readable.toWeb(reply) as ReadableStream<Uint8Array>, { status });
  }
  reply.resume();
  return new Response(null, { status });
}
