import { execFileSync } from 'node:child_process';
import { onTestFinished } from 'vitest';
import { basic } from './http.js';
import { cleanEnv } from './process.js';
import { startProxy } from './proxy.js';

/** Git's own CGI program, run for one request. */
function httpBackend(repository, { method, path, headers, body }) {
  const [, inside, query] = /^\/[^/]*([^?]*)\??(.*)/.exec(path);
  const env = cleanEnv({
    HOME: repository.dir,
    GIT_PROJECT_ROOT: repository.dir,
    GIT_HTTP_EXPORT_ALL: '1',
    REQUEST_METHOD: method,
    PATH_INFO: `/.git${inside}`,
    QUERY_STRING: query,
    CONTENT_TYPE: headers['content-type'],
    HTTP_CONTENT_ENCODING: headers['content-encoding'],
    HTTP_GIT_PROTOCOL: headers['git-protocol'],
  });
  const printed = execFileSync('git', ['http-backend'], { env, input: body });
  const end = printed.indexOf('\r\n\r\n');
  const lines = printed.subarray(0, end).toString().split('\r\n');
  const { Status = '200', ...rest } = Object.fromEntries(lines.map((line) => line.split(': ')));
  return { status: Number.parseInt(Status, 10), headers: rest, body: printed.subarray(end + 4) };
}

/**
 * Serves a `gitRepo` at `gitUrl` until the test ends, and only to the `login` if one is given. It is a `startProxy`,
 * and `before` is asked first, as its `intercept` would be.
 */
export async function startRemote(repository, { login, tls = false } = {}) {
  async function intercept(request) {
    const reply = await server.before?.(request);
    if (reply) return reply;
    if (login && request.headers.authorization !== basic(login.username, login.password)) {
      return { status: 401, headers: { 'www-authenticate': 'Basic realm="git"' } };
    }
    return httpBackend(repository, request);
  }
  const server = await startProxy({ intercept, tls });
  onTestFinished(server.stop);
  return Object.assign(server, { gitUrl: `${server.url}/charts.git` });
}
