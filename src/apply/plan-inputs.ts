import { canonicalJson } from '../lib/hash.ts';
import { appId, type DeclaredAppChart } from '../model/appchart.ts';
import type { Decision, Operation } from '../model/decision.ts';
import type { Desired } from '../model/desired.ts';
import { parseServedUrl } from '../model/location.ts';
import { byText } from '../model/records.ts';
import type { Installation } from '../model/target.ts';

/** What a plan rests on, as texts that are equal when nothing that matters has changed. They hold secrets. */
export interface PlanInputs {
  repository: string;
  target: string;
}

function declaration(declared: DeclaredAppChart) {
  const { name, spec, labels, annotations, source, chart, inUse, skippedRules, ignoredValues } = declared;
  return { name, spec, labels, annotations, source, digest: chart?.digest, inUse, skippedRules, ignoredValues };
}

/** What an operation found on the target. `knownUsers` tells an AppChart without apps from one whose apps are unseen. */
function findings(operation: Operation) {
  const { name, knownUsers } = operation;
  const { live, removeTags = false } = operation.kind === 'put' ? operation.put : operation.removal;
  const found = { name, knownUsers, revision: live?.revision, removeTags };
  if (operation.kind === 'remove') return found;
  const { stored, appChart } = operation.put;
  const content = stored?.state === 'present' ? [stored.manifest, stored.digest] : undefined;
  const { helmRepo, helmChart } = appChart.spec;
  return { ...found, content, helmRepo, server: parseServedUrl(helmChart)?.server };
}

/**
 * A commit does not count: the merge of what was reviewed has another one. Nor do AppCharts and apps that the plan
 * leaves alone. Saved plans hold hashes of these texts, so a change to them is a new format (docs/reference/formats.md).
 */
export function planInputsOf(desired: Desired, decisions: readonly Decision[], { apps }: Installation): PlanInputs {
  const operations = decisions.flatMap(({ operation }) => operation ?? []);
  const affected = new Set(operations.filter(({ knownUsers }) => knownUsers).map(({ name }) => name));
  const users = apps
    .filter((app) => affected.has(app.chart))
    .sort(byText(appId))
    .map((app) => [appId(app), app.chart, app.settings, app.routes]);
  const actions = decisions.map(({ change }) => [change.name, change.action, change.push]);
  return {
    repository: canonicalJson([desired.formerOwner ?? desired.owner, desired.appCharts.map(declaration)]),
    target: canonicalJson([actions, operations.map(findings), users]),
  };
}

/** Whether another writer has been at the installation between two looks. */
export function hasMoved(first: Installation, second: Installation): boolean {
  const revisions = ({ appCharts }: Installation) =>
    JSON.stringify(appCharts.map(({ name, revision }) => `${name} ${revision}`).sort());
  const apps = (installation: Installation) => canonicalJson(installation.apps.toSorted(byText(appId)));
  return revisions(first) !== revisions(second) || apps(first) !== apps(second);
}
