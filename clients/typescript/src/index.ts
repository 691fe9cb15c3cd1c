export * from "./calls.js";
export { MemstreamError, type CallOptions, type ClientOptions } from "./transport.js";
