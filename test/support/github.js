import { text } from 'node:stream/consumers';
import { serve } from './http.js';

const COMMENTS = '/api/v3/repos/acme/charts/issues/7/comments';
const COMMENT = /^\/api\/v3\/repos\/acme\/charts\/issues\/comments\/(\d+)$/;

export const GITHUB_TOKENS = {
  job: { token: 'ghs_job_token', login: 'github-actions[bot]' },
  fork: { token: 'ghs_fork_token', login: 'github-actions[bot]', readOnly: true },
  app: { token: 'ghs_app_token', login: 'deployer[bot]' },
  user: { token: 'ghp_user_token', login: 'release-user' },
};

/**
 * A stand-in for the comments of acme/charts#7, at the paths of a GitHub Enterprise Server.
 * As on GitHub, a token with write access can edit anyone's comment. `intercept` may answer first.
 */
export async function startGitHub() {
  const github = { comments: [], requests: [], intercept: () => undefined };
  github.add = (login, body) => {
    github.comments.push({ id: 5_000_000_000 + github.comments.length, user: login && { login }, body });
    return github.comments.at(-1);
  };

  function list(url) {
    const size = Math.min(Number(url.searchParams.get('per_page') ?? 30), 100);
    const page = Number(url.searchParams.get('page') ?? 1);
    const next = `<${server.url}${COMMENTS}?per_page=${size}&page=${page + 1}>; rel="next"`;
    const headers = github.comments.length > page * size ? { link: next } : {};
    return [200, github.comments.slice((page - 1) * size, page * size), headers];
  }

  function answer({ method, headers }, url, sent) {
    const caller = Object.values(GITHUB_TOKENS).find(({ token }) => headers.authorization === `Bearer ${token}`);
    const forbidden = [403, { message: 'Resource not accessible by integration' }];
    if (!caller) return [401, { message: 'Bad credentials' }];
    if (!headers['user-agent']) return [403, { message: 'A User-Agent header is required' }];
    if (url.pathname === '/api/v3/user') return caller.login.endsWith('[bot]') ? forbidden : [200, caller];
    if (url.pathname === '/api/graphql') return [200, { data: { viewer: { login: caller.login } } }];
    if (method === 'GET' && url.pathname === COMMENTS) return list(url);
    if (caller.readOnly) return forbidden;
    if (sent?.body?.length > 65_536) return [422, { message: 'Body is too long (maximum is 65536 characters)' }];
    if (method === 'POST' && url.pathname === COMMENTS) return [201, github.add(caller.login, sent.body)];
    const comment = github.comments.find(({ id }) => String(id) === COMMENT.exec(url.pathname)?.[1]);
    if (method === 'PATCH' && comment) return [200, Object.assign(comment, { body: sent.body })];
    return [404, { message: 'Not Found' }];
  }

  const server = await serve(async (request, response) => {
    const sent = await text(request);
    github.requests.push(`${request.method} ${request.url}`);
    const [status, body, headers] =
      github.intercept(request) ?? answer(request, new URL(request.url, server.url), sent && JSON.parse(sent));
    response.writeHead(status, { 'content-type': 'application/json', ...headers }).end(JSON.stringify(body));
  });
  return Object.assign(github, {
    stop: server.stop,
    env: {
      GITHUB_SERVER_URL: server.url,
      GITHUB_API_URL: `${server.url}/api/v3`,
      GITHUB_GRAPHQL_URL: `${server.url}/api/graphql`,
      GITHUB_REPOSITORY: 'acme/charts',
      GITHUB_RUN_ID: '42',
    },
  });
}
