import { spawn } from 'node:child_process';
import { basic, serve } from './http.js';
import { cleanEnv } from './process.js';

/** Serves a repository over HTTP with git's own upload-pack, to exactly one header that holds `token`, as GitHub does. */
export function serveRepository(dir, token) {
  const env = cleanEnv({ GIT_PROTOCOL: 'version=2' });
  return serve((request, response) => {
    if (String(request.headersDistinct.authorization) !== basic('x-access-token', token)) {
      return response.writeHead(401, { 'www-authenticate': 'Basic realm="git"' }).end();
    }
    const [kind, flags] = request.method === 'GET' ? ['advertisement', ['--advertise-refs']] : ['result', []];
    const args = ['-c', 'uploadpack.allowFilter=true', 'upload-pack', '--stateless-rpc', ...flags, dir];
    const git = spawn('git', args, { env, stdio: ['pipe', 'pipe', 'ignore'] });
    request.pipe(git.stdin.on('error', () => {}));
    git.stdout.pipe(response.writeHead(200, { 'content-type': `application/x-git-upload-pack-${kind}` }));
  });
}
