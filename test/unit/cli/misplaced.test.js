import { gzipSync } from 'node:zlib';
import { describe, expect, test } from 'vitest';
import { usageError } from '../../../src/cli/program.ts';
import { createSecrets } from '../../../src/lib/secrets.ts';
import { emptyVariables, refuseEmpty } from '../../../src/options/empty.ts';
import { hideMisplaced } from '../../../src/options/misplaced.ts';
import { parseValue } from '../../../src/options/parse.ts';
import { OPTION_LIST } from '../../../src/options/table.ts';

const KUBECONFIG = 'apiVersion: v1\nusers:\n- name: a\n  user:\n    token: MARKER\n';

describe('a value in the wrong place', () => {
  test.each([
    ['a file', KUBECONFIG],
    ['a file on one line', KUBECONFIG.replaceAll('\n', ' ')],
    ['JSON', '{"users":[{"user":{"token":"MARKER"}}]}'],
    ['a key on one line', '-----BEGIN PRIVATE KEY----- MARKER'],
    ['base64', Buffer.from(KUBECONFIG).toString('base64')],
    ['base64 of UTF-16', Buffer.from(`\ufeff${KUBECONFIG}`, 'utf16le').toString('base64')],
    ['base64 of gzip', gzipSync(KUBECONFIG).toString('base64')],
  ])('%s is refused by every option, and not repeated', (_, content) => {
    for (const option of OPTION_LIST.filter(({ credential, type }) => !credential && type !== 'list')) {
      expect(() => parseValue(option, content, 'here')).toThrow(
        /^here seems to hold the content of a file[a-z ,\n']+$/,
      );
    }
  });

  test.each([
    '/home/runner/work/charts/charts/environments/production/kubeconfig',
    'deploy/environments/production/europe/charts/applications',
    '0df5177a3c9e4b1d8f20c6e7a5b3d9f1e2c4a6b8',
    'arn:aws:eks:eu-west-1:123456789012:cluster/prod',
    'oci://localhost:5000/apps@sha256:4d4d',
    'ssh://git@host:7999/ops/charts',
    'git@example.com:acme/charts.git',
    'C:\\Users\\Ann Lee\\config',
  ])('%s is an ordinary value', (text) => {
    const secrets = createSecrets();
    hideMisplaced({ secrets, env: {} }, [text], {});
    expect(
      secrets.redact(
        parseValue(
          OPTION_LIST.find(({ key }) => key === 'context'),
          text,
          'here',
        ),
      ),
    ).toBe(text);
  });

  test.each([
    ['https://ann:MARKER@example.com/charts', 'https://ann:***@example.com/charts'],
    ['oci://ann:MA/RK@ER@example.com', 'oci://ann:***@example.com'],
    ['ann:MARKER@example.com:5000', 'ann:***@example.com:5000'],
    ['https://marker0123456789abc@example.com', 'https://***@example.com'],
    [`ghp_${'aB3'.repeat(12)}`, '***'],
    ['eyJhbGciOiJub25lIn0.e30.c2ln', '***'],
  ])('the credential in %s is hidden, whichever option holds it', (text, shown) => {
    for (const [args, options] of [
      [[text], {}],
      [[], { base: text }],
      [[], { registry: text }],
    ]) {
      const secrets = createSecrets();
      hideMisplaced({ secrets, env: {} }, args, options);
      expect(secrets.redact(text)).toBe(shown);
    }
  });

  test.each([
    ["option '--epinio-token=MARKER'", "option '--epinio-token'"],
    ["option '-pMARKER'", "option '-p'"],
    ["option '--prun'\n(Did you mean --prune?)", "option '--prun'\n(Did you mean --prune?)"],
    ["command 'plna'", "command 'plna'"],
    [`command '${KUBECONFIG}'`, 'command (not shown, since it may be a secret)'],
  ])('an unknown word is quoted only as far as it is a name (%#)', (said, shown) => {
    expect(usageError(`error: unknown ${said}\n`)).toBe(`error: unknown ${shown}\n`);
  });
});

describe('an empty variable', () => {
  const judge = (command, name, given = {}) => refuseEmpty(emptyVariables(command, { [name]: ' ' }, given), given);

  test.each([
    ...'KUBECONFIG CONTEXT NAMESPACE EPINIO_URL TARGET_DIR REGISTRY PLAN OWNER'
      .split(' ')
      .map((name) => ['apply', `CHARTSYNC_${name}`, {}]),
    ['apply', 'KUBECONFIG', {}],
    ['apply', 'CHARTSYNC_TARGET_DIR', { kubeconfig: 'production' }],
    ['plan', 'CHARTSYNC_BASE', {}],
    ['watch', 'CHARTSYNC_REF', {}],
  ])('%s refuses %s beside %j', (command, name, given) => {
    expect(() => judge(command, name, given)).toThrow(`${name} is empty`);
  });

  test.each([
    ['check', 'CHARTSYNC_NAMESPACE', {}],
    ['plan', 'CHARTSYNC_PLAN', {}],
    ['plan', 'CHARTSYNC_KUBECONFIG', { base: 'main' }],
    ['apply', 'KUBECONFIG', { kubeconfig: 'production' }],
    ['apply', 'KUBECONFIG', { targetDir: 'out' }],
    ['apply', 'CHARTSYNC_CONTEXT', { context: 'production' }],
    ['apply', 'CHARTSYNC_REGISTRY_CA', {}],
  ])('%s passes over %s beside %j', (command, name, given) => {
    expect(() => judge(command, name, given)).not.toThrow();
  });
});
