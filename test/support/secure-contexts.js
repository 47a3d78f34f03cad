// Each command parses the system's certificate authorities, which takes about 50 ms. A worker runs thousands of
// commands, so here equal settings share one TLS context.
import { syncBuiltinESMExports } from 'node:module';
import tls from 'node:tls';

const { createSecureContext } = tls;
const contexts = new Map();

tls.createSecureContext = (options) => {
  const hasSystemAuthorities = Array.isArray(options?.ca) && options.ca.length >= tls.rootCertificates.length;
  if (!hasSystemAuthorities) return createSecureContext(options);
  const id = JSON.stringify([options.ca, options.cert, options.key, options.allowPartialTrustChain]);
  if (!contexts.has(id)) contexts.set(id, createSecureContext(options));
  return contexts.get(id);
};
syncBuiltinESMExports();
