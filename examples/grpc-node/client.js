// Publishes a turn and searches for it, through a client that is built from memstream.proto as it starts.
//
//     npm install
//     node client.js 127.0.0.1:8481 u1 "I live in Busan." "Where do I live?"
//
// It sends MEMSTREAM_API_KEY if that is set, and uses TLS if MEMSTREAM_CA_FILE is.

import { randomUUID } from "node:crypto";
import { readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";

import grpc from "@grpc/grpc-js";
import protoLoader from "@grpc/proto-loader";

const PROTO = fileURLToPath(new URL("../../pipeline/memstream/api/v1/memstream.proto", import.meta.url));
const DEADLINE_MS = 60_000; // longer than the 30 s for which the service waits on a turn

const [address, userId, content, query] = process.argv.slice(2);
if (!query) {
  console.error("usage: node client.js HOST:PORT USER TEXT QUERY");
  process.exit(2);
}

const { MEMSTREAM_API_KEY: key, MEMSTREAM_CA_FILE: caFile } = process.env;
const { Memstream } = grpc.loadPackageDefinition(protoLoader.loadSync(PROTO, { defaults: true })).memstream.v1;
const credentials = caFile ? grpc.credentials.createSsl(readFileSync(caFile)) : grpc.credentials.createInsecure();
const client = new Memstream(address, credentials);
const metadata = new grpc.Metadata();
if (key) metadata.set("authorization", `Bearer ${key}`);

/** @type {(method: string, request: object) => Promise<any>} */
const call = (method, request) =>
  promisify(client[method]).call(client, request, metadata, { deadline: Date.now() + DEADLINE_MS });

try {
  // With an id of its own, the turn can be sent again after an error without being stored twice.
  const turn = { userId, content, eventId: randomUUID() };
  const { reached, failed } = await call("publishTurns", { turns: [turn], wait: "resolved" });
  if (!reached) console.error(failed[0]?.reason ?? "the turn is durable, but its facts are still to come");
  const { results } = await call("search", { userId, query, limit: 5 });
  for (const { kind, text } of results) console.log(`${kind}: ${text}`);
} catch (error) {
  console.error(error.message);
  process.exitCode = 1;
} finally {
  client.close();
}
