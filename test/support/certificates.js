import { readFileSync } from 'node:fs';
import { isIP } from 'node:net';
import { join } from 'node:path';
import { tempDir, writeTree } from './files.js';
import { output } from './process.js';
import { tools } from './tools.js';

async function certificate(subject, extensions, signerArgs = []) {
  const dir = writeTree(tempDir('certificate'), { 'openssl.cnf': '' });
  const certFile = join(dir, 'tls.crt');
  const keyFile = join(dir, 'tls.key');
  await output(tools.openssl, [
    ...'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc -days 2'.split(' '),
    ...['-config', join(dir, 'openssl.cnf'), '-subj', subject, '-out', certFile, '-keyout', keyFile],
    ...extensions.flatMap((extension) => ['-addext', extension]),
    ...signerArgs,
  ]);
  return { certFile, keyFile, cert: readFileSync(certFile, 'utf8'), key: readFileSync(keyFile, 'utf8') };
}

/** A new certificate authority. It and what it issues are `{ cert, key, certFile, keyFile }`, in PEM. */
export async function createAuthority(name = 'chartsync test authority') {
  const authority = await certificate(`/CN=${name}`, ['basicConstraints=critical,CA:TRUE', 'keyUsage=keyCertSign']);
  return {
    ...authority,
    /** Good for a server named `hosts`, and for a client named `commonName` in `groups`. */
    issue({ commonName = 'localhost', hosts = ['localhost', '127.0.0.1'], groups = [] } = {}) {
      const names = hosts.map((host) => `${isIP(host) ? 'IP' : 'DNS'}:${host}`);
      return certificate(
        `/CN=${commonName}${groups.map((group) => `/O=${group}`).join('')}`,
        ['basicConstraints=CA:FALSE', 'extendedKeyUsage=serverAuth,clientAuth', `subjectAltName=${names.join(',')}`],
        ['-CA', authority.certFile, '-CAkey', authority.keyFile],
      );
    },
  };
}

let shared;

/** The authority behind every server of this process, so that one CA vouches for a server and a proxy before it. */
export function sharedAuthority() {
  shared ??= createAuthority();
  return shared;
}

let local;

/** One certificate for all servers on localhost that need none of their own. */
export function localhostCertificate() {
  local ??= serverCertificate();
  return local;
}

/** A server's `{ cert, key, certFile, keyFile }` for `hosts`, with the `ca` and `caFile` that vouch for it. */
export async function serverCertificate(hosts) {
  const authority = await sharedAuthority();
  return { ...(await authority.issue({ hosts })), ca: authority.cert, caFile: authority.certFile };
}
