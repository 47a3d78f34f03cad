// Requests, responses and connections, and the helpers for their hosts and logins.

import { isIPv4 } from 'node:net';
import { unescape as percentDecode } from 'node:querystring';
import type { Duplex } from 'node:stream';
import type { Secrets } from '../../model/runtime.ts';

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

export interface ConnectionOptions {
  /** For each attempt. It starts anew with every 64 KiB that move, so that a slow transfer outlasts it. */
  timeoutMs: number;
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

export interface Address {
  /** An IPv6 address is without its brackets. */
  host: string;
  port: number;
}

export function toAddress(url: URL): Address {
  const secure = url.protocol === 'https:' || url.protocol === 'wss:';
  return { host: url.hostname.replace(/^\[|\]$/g, ''), port: Number(url.port || (secure ? 443 : 80)) };
}

/** Whether `url` is on `host`, which may spell out the scheme's usual port. */
export function isOnHost(url: URL, host: string): boolean {
  return URL.parse(`${url.protocol}//${host}`)?.host === url.host;
}

/** Takes a host with or without its port. */
export function isLoopback(host: string): boolean {
  const name = URL.parse(`http://${host}`)?.hostname ?? '';
  return name === 'localhost' || name === '[::1]' || (isIPv4(name) && name.startsWith('127.'));
}

/** The hosts whose certificate Epinio does not verify. Takes a host with or without its port. */
export function isInsideCluster(host: string): boolean {
  return isLoopback(host) || /\.svc\.cluster\.local(:\d+)?$/i.test(host);
}

/** The value of an `authorization` header. The password and its encoded form become secrets. */
export function basicAuth(secrets: Secrets, username: string, password: string): string {
  const encoded = Buffer.from(`${username}:${password}`).toString('base64');
  secrets.add(password);
  secrets.add(encoded);
  return `Basic ${encoded}`;
}

/** The `user:password@` of a URL as a header value. */
export function urlAuth(secrets: Secrets, url: URL): string | undefined {
  if (!url.username && !url.password) return undefined;
  // A token is often written in the user's place.
  secrets.add(url.password || url.username);
  return basicAuth(secrets, percentDecode(url.username), percentDecode(url.password));
}
