import type { Duplex } from 'node:stream';

export interface HttpRequest {
  method: 'GET' | 'HEAD' | 'POST' | 'PUT' | 'PATCH' | 'DELETE';
  url: URL;
  /** Names in lower case. */
  headers?: Record<string, string>;
  body?: Buffer | string;
  /** The largest response body to accept. */
  maxBytes?: number;
  /** Whether sending it twice is harmless. By default only GET and HEAD are; any request is repeated after a 429. */
  repeatable?: boolean;
  /** Replaces the runtime's signal, for clean-up that has to outlive it. */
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

export interface ConnectionOptions {
  /** For each attempt. */
  timeoutMs: number;
  /** The settings below apply to this `host:port` only; other hosts get the system's trust and the usual route. */
  host?: string;
  /** PEM, trusted in addition to the system's authorities. */
  ca?: string[];
  /** Trust `ca` alone, as a kubeconfig means it. */
  onlyCa?: boolean;
  insecure?: boolean;
  cert?: string | Buffer;
  key?: string | Buffer;
  servername?: string;
  /** Replaces the proxy that the environment names. */
  proxy?: string;
  /** Opens the byte stream to `host`, in place of TCP and any proxy. TLS runs over it. */
  dial?: () => Promise<Duplex>;
}

/** Has time limits, size limits, retries, redirects and proxies built in. */
export interface Connection {
  send: Send;
  close(): Promise<void>;
}
