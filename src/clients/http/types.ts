import type { Duplex } from 'node:stream';

export interface HttpRequest {
  method: 'GET' | 'HEAD' | 'POST' | 'PUT' | 'PATCH' | 'DELETE';
  url: URL;
  /** Names in lower case. */
  headers?: Record<string, string>;
  body?: Buffer | string;
  /** The largest response body to accept; 64 MiB by default. */
  maxBytes?: number;
  /** Whether sending it twice is harmless. By default only GET and HEAD are; any request is repeated after a 429. */
  repeatable?: boolean;
  /** Stands for the URL in the log, where that can hold a secret. */
  logAs?: string;
  /** Replaces the runtime's signals, for clean-up that has to outlive them. */
  signal?: AbortSignal;
}

export interface HttpResponse {
  status: number;
  /** Names in lower case; repeated headers joined with `, `. */
  headers: Record<string, string | undefined>;
  body: Buffer;
  /** After redirects. */
  url: URL;
}

/** Resolves for any status. Rejects with a `NetworkError` when no whole response arrived. */
export type Send = (request: HttpRequest) => Promise<HttpResponse>;

/** Resolves early when the signal is aborted. */
export type Sleep = (ms: number, signal: AbortSignal) => Promise<void>;

export interface TimeLimit {
  /** For each attempt. It starts anew with every 64 KiB that move, so that a slow transfer outlasts it. */
  timeoutMs: number;
  /** The flag that raises the limit, when that is not `--request-timeout`. */
  timeoutFlag?: string;
}

export interface ConnectionOptions extends TimeLimit {
  /** Waits between attempts. */
  sleep?: Sleep;
  /** PEM, trusted in addition to the system's authorities, also for the hosts that `host` refers to. */
  ca?: string[];
  /** The settings below apply to this `host:port` only; other hosts get the usual trust and route. */
  host?: string;
  /** Trust `ca` alone, as a kubeconfig means it. */
  onlyCa?: boolean;
  insecure?: boolean;
  cert?: string | Buffer;
  key?: string | Buffer;
  servername?: string;
  /** Replaces the proxy that the environment names. */
  proxy?: string;
  /** The `host:port` to connect to. Requests still name `host`, and the certificate may name either. */
  endpoint?: string;
  /** Opens the byte stream to `host`, in place of TCP and any proxy. TLS runs over it. */
  dial?: () => Promise<Duplex>;
}

/** Has time limits, size limits, retries, redirects and proxies built in. */
export interface Connection {
  send: Send;
  close(): Promise<void>;
}
