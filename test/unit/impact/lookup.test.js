import { expect, test } from 'vitest';
import { dependsOnLookup } from '../../../src/helm/lookup.ts';

const LOOKUP = '{{ lookup "v1" "Secret" "a" "b" }}';
const HELPERS = `{{ define "name" }}a{{ end }}
{{ define "password" }}{{ include "existing" . }}{{ end }}
{{ define "existing" }}${LOOKUP}{{ end }}`;

const testFor = (files) =>
  dependsOnLookup({ files: new Map(Object.entries(files).map(([path, text]) => [path, Buffer.from(text)])) });

test('only the templates that reach a lookup depend on it', () => {
  const depends = testFor({
    'charts/common/templates/_helpers.tpl': HELPERS,
    'charts/store/templates/login.yaml': LOOKUP,
    'templates/secret.yaml': '{{ include "password" . }}',
    'templates/config.yaml': '{{ include "name" . }}',
  });
  const sources = ['templates/secret.yaml', 'charts/alias/templates/login.yaml'];
  expect([...sources, 'templates/config.yaml', 'templates/gone.yaml'].filter(depends)).toEqual(sources);
});

test('a lookup among the defaults can reach any template', () => {
  const depends = testFor({ 'values.yaml': `a: '${LOOKUP}'`, 'templates/config.yaml': '{{ tpl .Values.a . }}' });
  expect(depends('templates/config.yaml')).toBe(true);
});
