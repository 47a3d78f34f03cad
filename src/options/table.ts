import type { Place } from '../model/problem.ts';
import type { OptionDefinition } from './definition.ts';
import { AUTHORING_OPTIONS } from './groups/authoring.ts';
import { OUTPUT_OPTIONS } from './groups/output.ts';
import { POLICY_OPTIONS } from './groups/policy.ts';
import { REGISTRY_OPTIONS } from './groups/registry.ts';
import { RENDERING_OPTIONS } from './groups/rendering.ts';
import { REPOSITORY_OPTIONS } from './groups/repository.ts';
import { ROLLOUT_OPTIONS } from './groups/rollout.ts';
import { RUNNING_OPTIONS } from './groups/running.ts';
import { TARGET_OPTIONS } from './groups/target.ts';

/** The one source of the flags, the `CHARTSYNC_*` variables, the config keys, the Action's inputs and their docs. */
export const OPTIONS = {
  ...REPOSITORY_OPTIONS,
  ...POLICY_OPTIONS,
  ...RENDERING_OPTIONS,
  ...TARGET_OPTIONS,
  ...REGISTRY_OPTIONS,
  ...OUTPUT_OPTIONS,
  ...RUNNING_OPTIONS,
  ...AUTHORING_OPTIONS,
  ...ROLLOUT_OPTIONS,
} as const;

export type OptionKey = keyof typeof OPTIONS;

type ValueOf<Definition> = Definition extends { type: 'boolean' }
  ? boolean
  : Definition extends { type: 'list' }
    ? string[]
    : Definition extends { type: 'count' | 'duration' }
      ? number
      : Definition extends { choices: readonly (infer Choice)[] }
        ? Choice
        : Definition extends { default: string }
          ? string
          : string | undefined;

export type Options = { -readonly [Key in OptionKey]: ValueOf<(typeof OPTIONS)[Key]> } & {
  /** Where `chartsync.yaml` sets those that nobody gave otherwise. */
  fromFile?: Partial<Record<OptionKey, Place>>;
};

export interface NamedOption extends OptionDefinition {
  key: OptionKey;
  /** The flag without its dashes, the config key, and the Action's input. */
  name: string;
  variable: string;
}

export const OPTION_LIST: readonly NamedOption[] = Object.entries(OPTIONS).map(([key, definition]) => {
  const name = key.replace(/[A-Z]/g, (capital) => `-${capital.toLowerCase()}`);
  return {
    ...definition,
    key: key as OptionKey,
    name,
    variable: `CHARTSYNC_${name.replaceAll('-', '_').toUpperCase()}`,
  };
});

/** Says that a switch is on, without blaming a flag that nobody gave. */
export function describeSwitch({ fromFile }: Pick<Options, 'fromFile'>, key: OptionKey): string {
  const { name } = OPTION_LIST.find((option) => option.key === key) ?? {};
  const file = fromFile?.[key]?.file;
  return file ? `${name} is on in ${file}` : `--${name} is on`;
}
