import { readFileSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { resolve } from 'node:path';
import { createSecureContext, rootCertificates, type SecureContext } from 'node:tls';
import { lazy } from '../../lib/memo.ts';
import { refuseFileContent } from '../../lib/secrets.ts';
import { decodeText } from '../../model/bytes.ts';
import { messageOf, UserError, withWayOut } from '../../model/problem.ts';
import type { Runtime } from '../../model/runtime.ts';
import { NetworkError } from './errors.ts';
import type { ConnectionOptions } from './request.ts';

export type Trust = Pick<ConnectionOptions, 'ca' | 'onlyCa' | 'insecure' | 'cert' | 'key'>;

/** Reads the PEM file that the option `flag` names, as a `ca`. */
export async function readCaFile(runtime: Runtime, file: string | undefined, flag: string): Promise<string[]> {
  if (!file) return [];
  refuseFileContent(file, flag);
  const bytes = await readFile(resolve(runtime.cwd, file)).catch((thrown) => {
    throw new UserError(`${flag}: cannot read ${file} (${thrown.code})`, 'name a PEM file');
  });
  const pem = decodeText(bytes);
  if (!pem.includes('-----BEGIN CERTIFICATE-----')) {
    throw new UserError(`${flag}: ${file} holds no certificate`, 'name a PEM file, with a BEGIN CERTIFICATE line');
  }
  return [pem];
}

/** Where Debian, Red Hat, SUSE and macOS keep the authorities that Helm trusts. Node brings a list of its own. */
const SYSTEM_BUNDLES = [
  '/etc/ssl/certs/ca-certificates.crt',
  '/etc/pki/tls/certs/ca-bundle.crt',
  '/etc/ssl/ca-bundle.pem',
  '/etc/ssl/cert.pem',
];

function certificatesIn(file: string): string[] {
  try {
    return readFileSync(file, 'utf8').match(/-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g) ?? [];
  } catch {
    // Node and Go too go on without a file that they cannot read.
    return [];
  }
}

function systemAuthorities({ env, cwd }: Runtime): string[] {
  const files = [...SYSTEM_BUNDLES, env.SSL_CERT_FILE, env.NODE_EXTRA_CA_CERTS];
  const all = [...rootCertificates, ...files.flatMap((file) => (file ? certificatesIn(resolve(cwd, file)) : []))];
  // The lists are nearly the same, and parsing is what takes the time.
  return [...new Map(all.map((pem) => [pem.replace(/\s/g, ''), pem])).values()];
}

function chooseAuthorities(runtime: Runtime, { ca = [], onlyCa, insecure }: Trust): string[] {
  if (insecure) return [];
  return onlyCa && ca.length > 0 ? ca : [...systemAuthorities(runtime), ...ca];
}

/** Parsing the authorities takes tens of milliseconds, so a context is built on first use and then shared. */
export function lazySecureContext(runtime: Runtime, trust: Trust): () => SecureContext {
  return lazy(() => {
    try {
      // As in Go, a server's own certificate can be the trusted one. That is what Epinio's secret holds.
      const options = { cert: trust.cert, key: trust.key, allowPartialTrustChain: true };
      return createSecureContext({ ...options, ca: chooseAuthorities(runtime, trust) });
    } catch (thrown) {
      const message = withWayOut(
        `the client certificate cannot be used (${messageOf(thrown)})`,
        'check that it and its key are PEM',
      );
      throw new NetworkError(message, 'rejected');
    }
  });
}
