import { isIPv4 } from 'node:net';

export interface Address {
  /** An IPv6 address is without its brackets. */
  host: string;
  port: number;
}

export function addressOf(url: URL): Address {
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
