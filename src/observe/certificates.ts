import { X509Certificate } from 'node:crypto';
import { type Data, fromBase64, textAt } from '../lib/data.ts';
import type { RoutingCertificate } from '../model/evidence.ts';

function certificateOf(secret: Data): RoutingCertificate {
  const { subjectAltName = '' } = new X509Certificate(fromBase64(textAt(secret, 'data', 'tls.crt')));
  const domains = subjectAltName.split(', ').flatMap((entry) => /^DNS:(.*)/.exec(entry)?.[1] ?? []);
  return { secret: textAt(secret, 'metadata', 'name'), domains };
}

/** If one of a namespace's routing Secrets holds no certificate, Epinio uses none of them. */
export function certificatesOf(secrets: readonly Data[]): RoutingCertificate[] {
  try {
    return secrets.map(certificateOf);
  } catch {
    return [];
  }
}
