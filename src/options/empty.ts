// A secret or a variable that is misnamed or withheld arrives empty. Taking that for "left out" could send a run to
// another target, or have it apply what nobody reviewed.
import { UserError } from '../model/problem.ts';
import type { ProcessEnv } from '../model/runtime.ts';
import type { Command } from './definition.ts';
import { type NamedOption, OPTION_LIST, type OptionKey, type Options } from './table.ts';

export interface EmptyValue {
  key: OptionKey;
  /** Where it was given, for the message. */
  origin: string;
}

/** Any other option that takes a text is refused when it is empty, also one that is added later. */
const HARMLESS_WHEN_EMPTY: readonly OptionKey[] = [
  ...(['cacheDir', 'epinioCa', 'format', 'helm', 'inUse', 'listen', 'out', 'output'] as const),
  ...(['registryCa', 'registryEndpoint', 'root'] as const),
];

/** The options that play no part in choosing a target once the one that they are listed under is given. */
const OVERRULED: Partial<Record<OptionKey, readonly OptionKey[]>> = {
  base: ['targetDir', 'epinioUrl', 'kubeconfig', 'context', 'registry', 'namespace'],
  targetDir: ['base', 'epinioUrl', 'kubeconfig', 'context'],
  epinioUrl: ['base', 'targetDir', 'kubeconfig', 'context'],
};

export function mustNotBeEmpty({ type, credential, key }: NamedOption): boolean {
  // An empty list of apps would choose them all.
  return (type === 'string' || key === 'apps') && !credential && !HARMLESS_WHEN_EMPTY.includes(key);
}

export function reachesTarget(command: Command): boolean {
  return OPTION_LIST.some(({ key, commands }) => key === 'kubeconfig' && commands.includes(command));
}

/** These commands reach a target only when this option is given. */
const TARGET_ONLY_WITH: Partial<Record<Command, OptionKey>> = { init: 'from', render: 'app' };

export function emptyValues(
  command: Command,
  lookUp: (option: NamedOption) => string | undefined,
  originOf: (option: NamedOption) => string,
): EmptyValue[] {
  if (!reachesTarget(command)) return [];
  return OPTION_LIST.filter((option) => option.commands.includes(command) && mustNotBeEmpty(option))
    .filter((option) => lookUp(option)?.trim() === '')
    .map((option) => ({ key: option.key, origin: originOf(option) }));
}

/** The empty variables that would have decided something, had they held a value. */
export function emptyVariables(command: Command, env: ProcessEnv, given: Partial<Options>): EmptyValue[] {
  const needed = TARGET_ONLY_WITH[command];
  if (needed && given[needed] === undefined) return [];
  const own = emptyValues(
    command,
    ({ variable }) => env[variable],
    ({ variable }) => variable,
  );
  const namesNoFile = reachesTarget(command) && /^[\s:;]*$/.test(env.KUBECONFIG ?? 'unset');
  const all: EmptyValue[] = namesNoFile ? [...own, { key: 'kubeconfig', origin: 'KUBECONFIG' }] : own;
  return all.filter(({ key }) => given[key] === undefined);
}

export function notOverruled(empty: readonly EmptyValue[], given: Partial<Options>): EmptyValue[] {
  const overruled = Object.entries(OVERRULED).flatMap(([key, others]) => (given[key as OptionKey] ? others : []));
  return empty.filter(({ key }) => !overruled.includes(key));
}

export function refuseEmpty(empty: readonly EmptyValue[], given: Partial<Options>): void {
  const [first] = notOverruled(empty, given);
  if (first) throw emptyError(first.origin);
}

export function emptyError(origin: string): UserError {
  return new UserError(
    `${origin} is empty`,
    'give it a value, or leave it out (a secret or variable that is misnamed or withheld arrives empty)',
  );
}
