// What a change to `spec.settings` does to the values that apps have set.

import { type App, appId } from '../model/appchart.ts';
import { type Reason, reason } from '../model/reason.ts';
import { groupBy, own } from '../model/records.ts';
import { acceptedValues, describeRefusals, parseNumber, type Setting } from '../model/setting.ts';
import { listSome } from '../model/wording.ts';
import type { Usage } from './context.ts';

type Settings = Record<string, Setting>;

/** Whether some value that `before` accepts is refused by `after`. */
function narrows(before: Setting, after: Setting | undefined): boolean {
  if (!after) return true;
  if (after.type === 'string') {
    const choices = before.type === 'string' ? before.enum : undefined;
    return Boolean(after.enum) && !choices?.every((choice) => after.enum?.includes(choice));
  }
  if (after.type !== before.type && !(before.type === 'integer' && after.type === 'number')) return true;
  const lowest = ({ minimum }: Setting) => parseNumber(minimum ?? '') ?? -Infinity;
  const highest = ({ maximum }: Setting) => parseNumber(maximum ?? '') ?? Infinity;
  return after.type !== 'bool' && (lowest(after) > lowest(before) || highest(after) < highest(before));
}

export function describeBreak(apps: readonly string[], cause: string): string {
  return `breaks the next deploy of ${listSome(apps, 20)}: ${cause}`;
}

/** Each cause for which `after` refuses a value that `before` took, with its apps. */
function groupRefusals(after: Settings, apps: readonly App[], before?: Settings): [apps: string[], cause: string][] {
  const refusals = apps.flatMap((app) =>
    describeRefusals(after, before ? acceptedValues(before, app.settings) : app.settings).map((cause) => ({
      app,
      cause,
    })),
  );
  return [...groupBy(refusals, ({ cause }) => cause)].map(([cause, group]) => [
    group.map(({ app }) => appId(app)),
    cause,
  ]);
}

/** Apps cannot deploy while their AppChart is missing, so creating it breaks none, and may not fix all. */
export function describeStillRefused(settings: Settings, apps: readonly App[]): string[] {
  return groupRefusals(settings, apps).map(
    ([ids, cause]) => `the next deploy of ${listSome(ids, 20)} still fails: ${cause}`,
  );
}

/** Why next deploys would fail on the new declarations. A value that is refused already is not this change's doing. */
export function findBrokenBySettings(before: Settings, after: Settings, { apps, doubt }: Usage): Reason[] {
  const causes = groupRefusals(after, apps, before).map(([ids, cause]) =>
    reason('breaks-apps', describeBreak(ids, cause), 'change those apps first'),
  );
  const narrowed = doubt
    ? Object.entries(before).flatMap(([name, setting]) => (narrows(setting, own(after, name)) ? [name] : []))
    : [];
  if (narrowed.length === 0) return causes;
  const fact = `may break apps: ${doubt}, and settings are removed or narrowed (${listSome(narrowed)})`;
  return [...causes, reason('breaks-apps', fact, 'run with an identity that can list all apps')];
}

/** The settings that apps keep, but that now reach the chart as another type. */
export function findRetypedSettings(before: Settings, after: Settings, apps: readonly App[]): string[] {
  const names = new Set(apps.flatMap((app) => Object.keys(app.settings)));
  return [...names].filter((name) => own(before, name) && own(after, name) && before[name]?.type !== after[name]?.type);
}
