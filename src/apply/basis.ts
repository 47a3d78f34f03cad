import { appId } from '../model/appchart.ts';
import { byText } from '../model/records.ts';
import type { Installation } from '../model/target.ts';
import type { Decision, Desired } from '../plan/situation.ts';

/** What a plan rests on, as texts that are equal when nothing that matters has changed. They hold secrets. */
export interface Basis {
  repository: string;
  target: string;
}

/** A commit does not count: the merge of what was reviewed has another one. Nor do AppCharts and apps that the plan leaves alone. */
export function basisOf(desired: Desired, decisions: readonly Decision[], { apps }: Installation): Basis {
  const declared = desired.appCharts.map(({ name, spec, labels, annotations, source, chart, inUse, skippedRules }) => [
    [name, spec, labels, annotations],
    [source, chart?.digest, inUse, skippedRules],
  ]);
  const written = decisions.flatMap(({ operation }) => {
    if (!operation) return [];
    if (operation.kind === 'remove')
      return [[operation.name, operation.removal.live.revision, operation.removal.removeTags]];
    const { live, stored, appChart, removeTags } = operation.put;
    return [
      [operation.name, live?.revision, stored?.state === 'present' && stored, appChart.spec.helmRepo, removeTags],
    ];
  });
  const affected = new Set(decisions.flatMap(({ operation }) => (operation?.knownUsers ? [operation.name] : [])));
  const users = apps.filter((app) => affected.has(app.chart)).sort(byText(appId));
  const actions = decisions.map(({ change }) => [change.name, change.action, change.push]);
  return { repository: JSON.stringify([desired.owner, declared]), target: JSON.stringify([actions, written, users]) };
}

/** Whether another writer has been at the installation between two looks. */
export function hasMoved(first: Installation, second: Installation): boolean {
  const revisions = ({ appCharts }: Installation) =>
    JSON.stringify(appCharts.map(({ name, revision }) => `${name} ${revision}`).sort());
  const apps = (installation: Installation) => JSON.stringify(installation.apps.toSorted(byText(appId)));
  return revisions(first) !== revisions(second) || apps(first) !== apps(second);
}
