import { describe, expect, test } from 'vitest';
import { renderMarkdown } from '../../../src/report/markdown.ts';
import { rendered } from '../../support/rendered-markdown.js';
import { changeOf, planOf } from './plans.js';

const group = (parts) => ({ apps: ['shop/front'], diff: '', breaking: [], notes: [], ...parts });

test('blockers come first, then the table, the folds, warnings and notes', () => {
  const page = rendered(
    renderMarkdown(
      planOf({
        changes: [
          changeOf('api', 'create', { reasons: ['new'], fields: [{ field: 'description', edit: 'added', to: 'API' }] }),
          changeOf('idle', 'unchanged'),
          changeOf('web', 'blocked', { reasons: ['raise the version'], usedBy: ['a/1', 'a/2', 'a/3'] }),
        ],
        problems: [
          { severity: 'warning', rule: 'lock', file: 'Chart.yaml', message: 'no lock' },
          { severity: 'error', rule: 'yaml', file: 'a.yaml', line: 3, message: 'a tab' },
        ],
        notes: ['no Helm'],
      }),
    ),
  );
  const blocks = page.outline.filter((tag) => ['h4', 'table', 'details'].includes(tag));
  expect(blocks).toEqual(['h4', 'h4', 'table', 'details', 'details', 'details', 'h4', 'h4']);
  expect(page.texts('li')).toEqual([
    'a.yaml:3: a tab (yaml)',
    'web is blocked: raise the version',
    'Chart.yaml: no lock (lock)',
    'no Helm',
  ]);
  expect(page.rows.slice(1)).toEqual([
    ['web', '⛔\u00a0blocked', 'see above', '3 apps'],
    ['api', '🟢\u00a0create', 'new', ''],
  ]);
  expect(page.texts('summary')).toEqual(['web used by 3 apps', 'api 1 field', '1 unchanged']);
});

test('risks and what was not compared are in view, and cosmetic warnings are folded away', () => {
  const rights = { notes: ['new RBAC', 'labels change'], risks: ['new RBAC'] };
  const groups = [group({ ...rights, diff: '+x' }), group({ ...rights, apps: ['shop/back'], diff: '+y' })];
  const markdown = renderMarkdown(
    planOf({
      changes: [changeOf('web', 'update', { impact: { groups, notCompared: 'no rights in other' } })],
      problems: [
        { severity: 'warning', rule: 'pod-label', message: 'a label is missing' },
        { severity: 'warning', rule: 'not-checked', message: 'a Pod was not tried' },
      ],
    }),
  );
  expect(rendered(markdown.replace(/<details>.*?<\/details>/gs, '')).texts('li')).toEqual([
    'web, for shop/front, shop/back: new RBAC',
    'web: the effect on apps was not compared: no rights in other',
    'a Pod was not tried (not-checked)',
  ]);
  expect(rendered(markdown).texts('details').at(-1)).toMatch(/1 minor warning.*a label is missing/s);
});

test('a fold holds the fields, the files and the effect on apps', () => {
  const web = changeOf('web', 'update', {
    fields: [
      { field: 'description', edit: 'changed', from: 'old', to: 'two\nlines' },
      { field: 'values.token', edit: 'changed', secret: true },
    ],
    files: [
      { path: 'logo.png', edit: 'added', note: 'binary' },
      { path: 'values.yaml', edit: 'changed', diff: '@@ -1,1 +1,1 @@\n-a\n+b' },
    ],
    impact: { groups: [group({ apps: ['a/same'] }), group({ diff: '+x', breaking: ['the selector changes'] })] },
  });
  const page = rendered(renderMarkdown(planOf({ changes: [web] })));
  expect(page.texts('pre')).toEqual([
    '- description: old\n+ description: two\n+   lines\n! values.token: (hidden, changed)\n',
    '+x\n',
    '@@ -1,1 +1,1 @@\n-a\n+b\n',
  ]);
  expect(page.texts('details')[0]).toMatch(/Nothing rolls until each app next deploys.*a\/same: the same objects/s);
  expect(page.texts('li')).toEqual(['Breaking: the selector changes', 'logo.png added (binary)']);
});

test('several reasons for a block are a list of their own', () => {
  const changes = [changeOf('web', 'blocked', { reasons: ['it is in use; wait', 'raise the version'] })];
  const items = rendered(renderMarkdown(planOf({ changes }))).texts('li');
  expect(items.slice(1)).toEqual(['it is in use; wait', 'raise the version']);
});

test('after an apply each change has its outcome, and a failure is a blocker', () => {
  const changes = [
    changeOf('a', 'create', { outcome: 'done' }),
    changeOf('b', 'create', { outcome: 'failed', detail: 'the push failed' }),
    changeOf('c', 'create', { outcome: 'skipped', detail: 'stopped' }),
  ];
  const page = rendered(renderMarkdown(planOf({ command: 'apply', changes })));
  expect(page.rows.map((row) => row.at(-1))).toEqual([
    'Outcome',
    'done',
    'failed: the push failed',
    'skipped: stopped',
  ]);
  expect(page.texts('li')).toEqual(['b failed: the push failed']);
});

test('check names what it looked at', () => {
  const page = rendered(renderMarkdown(planOf({ command: 'check', checked: ['api', 'web'] })));
  expect(page.texts('details')).toEqual(['2 checked\napi, web\n']);
  expect(page.rows).toEqual([]);
});

describe('a plan with 200 apps and huge diffs', () => {
  const many = (length, item) => Array.from({ length }, (_, index) => item(index));
  const apps = many(200, (index) => `team/app-${index}`);
  const diff = many(500, (index) => `+  größe-${index}: "🚀"`).join('\n');
  const details = {
    reasons: ['a new chart'],
    usedBy: apps,
    files: many(6, (index) => ({ path: `templates/${index}.yaml`, edit: 'changed', diff })),
    impact: { groups: [group({ apps, diff })] },
  };
  const plan = planOf({
    changes: [
      ...many(20, (index) => changeOf(`chart-${index}`, 'update', details)),
      changeOf('zulu', 'blocked', { reasons: ['raise the version'] }),
    ],
    notes: ['a note'],
  });

  test('is whole without a limit', () => {
    expect(renderMarkdown(plan).split(diff)).toHaveLength(20 * 7 + 1);
  });

  test.each([
    [65_536, { rows: 22, folds: 20, note: true }],
    [8000, { rows: 22, folds: expect.toSatisfy((folds) => folds > 0 && folds < 20), note: true }],
    [800, { folds: 0, note: false }],
  ])('is cut cleanly to %i bytes', (maxLength, kept) => {
    const markdown = renderMarkdown(plan, { maxLength, wholePlan: 'in the file' });
    const page = rendered(markdown);
    expect(Buffer.byteLength(markdown)).toBeLessThanOrEqual(maxLength);
    expect(Buffer.byteLength(markdown)).toBeGreaterThan(maxLength / 2);
    expect(page.texts('li')[0]).toBe('zulu is blocked: raise the version');
    expect({
      rows: page.rows.length,
      folds: page.texts('details').length,
      note: markdown.includes('a note'),
    }).toMatchObject(kept);
    expect(page.texts('p').at(-1)).toBe('This report is cut to fit. The whole plan is in the file.');
    expect(page.texts('details').join()).not.toContain('cut to fit');
  });
});

test('one endless line or message is cut between characters', () => {
  const endless = '🚀'.repeat(100_000);
  const files = [{ path: 'a', edit: 'added', diff: `+${endless}` }];
  const markdown = renderMarkdown(
    planOf({ changes: [changeOf('a', 'blocked', { reasons: [`x${endless}`], files })] }),
    {
      maxLength: 65_536,
    },
  );
  expect(Buffer.byteLength(markdown)).toBeLessThanOrEqual(65_536);
  expect(markdown.isWellFormed()).toBe(true);
  expect(rendered(markdown).texts('pre')).toHaveLength(1);
});

test('blockers that do not fit are counted', () => {
  const problems = Array.from({ length: 5000 }, () => ({ severity: 'error', rule: 'yaml', message: 'a tab' }));
  const items = rendered(renderMarkdown(planOf({ problems }), { maxLength: 4000 })).texts('li');
  expect(items.at(-1)).toBe(`… ${5000 - (items.length - 1)} more`);
});

test('a way out stands on the line below its fact', () => {
  const problems = [{ severity: 'error', rule: 'yaml', file: 'a.yaml', message: 'a tab\nuse spaces' }];
  const changes = [changeOf('web', 'blocked', { reasons: ['it is in use\nwait'] })];
  const markdown = renderMarkdown(planOf({ problems, changes }));
  expect(markdown).toContain('`a.yaml`: a tab (`yaml`)<br>use spaces\n');
  expect(markdown).toContain('`web` is blocked: it is in use<br>wait\n');
});
