// Changes that Helm 3.19 itself takes or refuses.
import { createHash } from 'node:crypto';
import { add, all, append, env, jobSpec, object, podAnnotation, replace, WORKLOAD, write } from '../edits/text.js';
import { REUSING } from '../harness/scene.js';
import { kind } from './kind.js';

/** Bytes that do not compress, and are the same in every run. */
const noise = (length) => createHash('shake256', { outputLength: length }).update('noise').digest();
const banner = (hook) => object('ConfigMap', 'banner', 'data: {text: hello}', { hook });
const schema = (properties, more) =>
  write('values.schema.json', JSON.stringify({ type: 'object', properties, ...more }));
const variables = (...names) => env(names.map((name, index) => `- name: ${name}\n  value: v${index}`).join('\n'));
const oneTimeJob = (annotations) =>
  object('Job batch/v1', 'task', jobSpec(), { hook: 'pre-install,pre-upgrade', annotations });

export const HELM_CASES = kind('Helm 3.19 itself', {
  breaking: {
    "a stray 1.1 MB file overflows the release's Secret": write('notes/dump.bin', noise(1_100_000)),
    'a stray 0.8 MB file overflows it too': write('dump.bin', noise(800_000)),
    'a hook becomes an ordinary object': { deployed: banner('pre-install,pre-upgrade'), change: banner() },
    'one variable twice, with another between': variables('MODE', 'OTHER', 'MODE'),
    mustToYaml: replace(WORKLOAD, 'toYaml .Values.resources', 'mustToYaml .Values.resources'),
    'a hook that is kept is created again': {
      deployed: oneTimeJob('helm.sh/hook-delete-policy: hook-failed'),
      change: podAnnotation('a: b'),
      expected: 'broken anyway',
    },
    'a hook is no longer deleted before it is created': {
      deployed: oneTimeJob(),
      change: oneTimeJob('helm.sh/hook-delete-policy: hook-failed'),
    },
    "a schema that Epinio's own values do not meet": schema(
      { port: { type: 'integer' } },
      { additionalProperties: false },
    ),
    'a schema that a reused default does not meet': {
      epinio: REUSING,
      change: all(
        replace('values.yaml', 'logLevel: info', 'logLevel: INFO'),
        schema({ logLevel: { enum: ['INFO', 'DEBUG'] } }),
      ),
    },
    'an error in NOTES.txt': write('templates/NOTES.txt', 'Open {{ .Values.ingress.host }}'),
    'a template that fails only on an upgrade': add(
      'guard',
      '{{ if .Release.IsUpgrade }}{{ fail "reinstall this app" }}{{ end }}',
    ),
    'a document with no kind': add('stray', 'apiVersion: v1\nmetadata: {name: stray}\n'),
    'a template with an extension that the linter refuses': write('templates/notes.md', '{{/* notes */}}'),
  },
  safe: {
    'a 1.1 MB file that compresses well': write('notes/words.txt', 'the same words again\n'.repeat(55_000)),
    'a stray 0.3 MB file': write('dump.bin', noise(300_000)),
    'an ordinary object becomes a hook': { deployed: banner(), change: banner('pre-install,pre-upgrade') },
    'one variable twice in a row': variables('MODE', 'MODE'),
    'a schema that the values meet': schema({ port: { type: 'integer' } }),
    'a test that could never run': object(
      'Pod',
      'test',
      'spec: {containers: [{name: test, image: test, envFrom: [{secretRef: {name: absent} }] }] }',
      { hook: 'test' },
    ),
    'a random annotation': podAnnotation('roll: {{ randAlphaNum 8 | quote }}'),
    'an empty template and a comment': all(
      add('empty', '# nothing yet\n---\n'),
      append('values.yaml', '# more to come'),
    ),
  },
});
