import { describe, expect, test } from 'vitest';
import { COMMANDS } from '../../src/cli/help.ts';
import { OPTION_LIST } from '../../src/options/table.ts';
import { breaksOf, recorded } from '../support/release/fixtures.js';
import { actionIn, fieldsIn } from '../support/release/interface.js';
import { ROOT } from '../support/tools.js';

const { commands, action, schemas } = recorded('interface');

function commandOfToday(command) {
  const options = OPTION_LIST.filter((option) => option.commands.includes(command) && option.only !== 'action');
  const flags = options
    .filter(({ credential }) => !credential)
    .map((option) => [
      option.name,
      { ...option, takesValue: option.type !== 'boolean', default: option.default ?? null },
    ]);
  const credentials = options.filter(({ credential }) => credential).map(({ variable }) => [variable, true]);
  return {
    needsArgument: COMMANDS[command].argument.startsWith('<'),
    flags: Object.fromEntries(flags),
    credentials: Object.fromEntries(credentials),
  };
}

describe('all that the release offered is still there', () => {
  test.each(Object.keys(commands))('the flags, defaults and variables of %s', (command) => {
    expect(breaksOf(commands[command], commandOfToday(command))).toEqual([]);
  });

  test("the Action's inputs, defaults and outputs, and no new input is required", () => {
    const today = actionIn(ROOT);
    expect(breaksOf(action, today)).toEqual([]);
    expect(Object.values(today.inputs).filter(({ required }) => required)).toEqual([]);
  });

  test.each(Object.keys(schemas))('the fields of %s.schema.json', (name) => {
    expect(breaksOf(schemas[name], fieldsIn(ROOT, name))).toEqual([]);
  });
});

describe('the comparison with the release', () => {
  const released = { status: 0, changes: [{ name: 'web', reasons: ['old words'] }], problems: [{ rule: 'a' }] };

  test('allows new fields, new problems and other words', () => {
    const changes = [{ name: 'web', reasons: ['new words'], codes: ['new'] }];
    expect(breaksOf(released, { status: 0, changes, problems: [{ rule: 'b' }, { rule: 'a' }], more: 1 })).toEqual([]);
  });

  test.each([
    ['another value', { status: 2 }],
    ['a lost field', { changes: [{ reasons: ['old words'] }] }],
    ['a further change', { changes: [...released.changes, ...released.changes] }],
    ['sentences that became objects', { changes: [{ name: 'web', reasons: [{ code: 'a' }] }] }],
    ['a lost problem', { problems: [{ rule: 'b' }] }],
  ])('finds %s', (_, change) => {
    expect(breaksOf(released, { ...released, ...change })).toHaveLength(1);
  });
});
