import { startProxy } from '../proxy.js';
import { passwordOf } from './accounts.js';

/**
 * A `startProxy` in the place of Epinio's ingress: `requests`, `writes()` and `intercept` work as there.
 * `args`, `env` and `options` point chartsync at it as admin; `envAs` and `optionsAs` take a user's name.
 */
export async function startFront(server, tls = true) {
  const front = await startProxy({ upstream: server, tls });
  const { url, caFile } = front;
  const envAs = (user) => ({ CHARTSYNC_EPINIO_USER: user, CHARTSYNC_EPINIO_PASSWORD: passwordOf(user) });
  const optionsAs = (user) => ({
    epinioUrl: url,
    epinioCa: caFile,
    epinioUser: user,
    epinioPassword: passwordOf(user),
  });
  return Object.assign(front, {
    args: ['--epinio-url', url, ...(caFile ? ['--epinio-ca', caFile] : [])],
    env: envAs('admin'),
    envAs,
    options: optionsAs('admin'),
    optionsAs,
  });
}
