// A saved plan is the printed plan with a seal: hashes of all that it was based on. `apply --plan` plans again, and
// goes ahead only if the hashes are the same.

import { randomBytes, scryptSync } from 'node:crypto';
import { readFileSync, statSync } from 'node:fs';
import { canonicalJson, isMap } from '../lib/data.ts';
import { writeAtomically } from '../lib/write-files.ts';
import { appId, type DeclaredAppChart } from '../model/appchart.ts';
import { decodeText, MIB, sha256 } from '../model/bytes.ts';
import type { Desired } from '../model/desired.ts';
import { parseServedUrl } from '../model/location.ts';
import type { Change, Plan } from '../model/plan.ts';
import type { Decision, Operation } from '../model/planner.ts';
import { isSystemError, UserError } from '../model/problem.ts';
import { byText } from '../model/records.ts';
import type { Secrets } from '../model/runtime.ts';
import type { Installation } from '../model/target.ts';
import { listSome } from '../model/wording.ts';
import { readOptions } from '../options/parse.ts';
import { OPTION_LIST, type Options } from '../options/table.ts';
import { redact, renderJson } from '../report/redact.ts';
import { planSchema, type Seal } from '../report/schemas.ts';

/** What a plan rests on, as texts that are equal when nothing that matters has changed. They hold secrets. */
export interface PlanInputs {
  repository: string;
  target: string;
}

function pickDeclared(declared: DeclaredAppChart) {
  const { name, spec, labels, annotations, source, chart, inUse, skippedRules, ignoredValues } = declared;
  return { name, spec, labels, annotations, source, digest: chart?.digest, inUse, skippedRules, ignoredValues };
}

/** What an operation found on the target. `knownUsers` tells an AppChart without apps from one whose apps are unseen. */
function pickPreconditions(operation: Operation) {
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
export function collectPlanInputs(
  desired: Desired,
  decisions: readonly Decision[],
  { apps }: Installation,
): PlanInputs {
  const operations = decisions.flatMap(({ operation }) => operation ?? []);
  const affected = new Set(operations.filter(({ knownUsers }) => knownUsers).map(({ name }) => name));
  const users = apps
    .filter((app) => affected.has(app.chart))
    .sort(byText(appId))
    .map((app) => [appId(app), app.chart, app.settings, app.routes]);
  const actions = decisions.map(({ change }) => [change.name, change.action, change.push]);
  return {
    repository: canonicalJson([desired.formerOwner ?? desired.owner, desired.appCharts.map(pickDeclared)]),
    target: canonicalJson([actions, operations.map(pickPreconditions), users]),
  };
}

/** Whether another writer has been at the installation between two looks. */
export function hasChanged(first: Installation, second: Installation): boolean {
  const revisions = ({ appCharts }: Installation) =>
    JSON.stringify(appCharts.map(({ name, revision }) => `${name} ${revision}`).sort());
  const apps = (installation: Installation) => canonicalJson(installation.apps.toSorted(byText(appId)));
  return revisions(first) !== revisions(second) || apps(first) !== apps(second);
}

const MAX_PLAN_BYTES = 256 * MIB;
const NOT_SAVED = '(not saved: it may show values)';

interface SavedPlan extends Plan {
  seal: Seal;
}

/** Salted and slow, so that a short value in the inputs cannot be guessed from the file. */
function fingerprint(text: string, salt: string): string {
  return scryptSync(text, salt, 32).toString('hex');
}

/** Finds an edit or damage, whatever has indented or reordered the file. It is no signature. */
function computeChecksum(content: object): string {
  return sha256(canonicalJson({ ...content, checksum: undefined }));
}

function createSeal(inputs: PlanInputs, given: Partial<Options>): Seal {
  const salt = randomBytes(16).toString('hex');
  const options = OPTION_LIST.flatMap(({ key, name, policy }) => {
    const value = given[key];
    return policy && value !== undefined ? [[name, Array.isArray(value) ? value : String(value)]] : [];
  });
  return {
    options: Object.fromEntries(options),
    salt,
    repository: fingerprint(inputs.repository, salt),
    target: fingerprint(inputs.target, salt),
  };
}

/** Drops all that `--show-values` may have put a value in. */
function withoutValues(change: Change): Change {
  const { fields, impact } = change;
  return {
    ...change,
    fields: fields.map(({ from, to, ...field }) => (field.secret ? field : { ...field, from, to })),
    impact: impact && {
      groups: impact.groups.map((group) => ({
        ...group,
        diff: group.diff && NOT_SAVED,
        notes: group.notes.length > 0 ? [NOT_SAVED] : [],
        risks: group.risks && [NOT_SAVED],
      })),
      pending: impact.pending?.map(({ apps, risks }) => ({
        apps,
        diff: NOT_SAVED,
        risks: risks.length > 0 ? [NOT_SAVED] : [],
      })),
      notCompared: impact.notCompared && NOT_SAVED,
    },
  };
}

interface SaveOptions {
  /** Without these the file can be read, and not applied. */
  inputs?: PlanInputs;
  given: Partial<Options>;
  secrets: Secrets;
}

export function savePlan(path: string, plan: Plan, { inputs, given, secrets }: SaveOptions): void {
  const changes = given.showValues ? plan.changes.map(withoutValues) : plan.changes;
  const content = { ...redact({ ...plan, changes }, secrets), seal: inputs && createSeal(inputs, given) };
  const checked = { ...content, checksum: inputs && computeChecksum(content) };
  writeAtomically(path, renderJson(checked));
}

export function loadPlan(path: string): SavedPlan {
  const refuse = (fact: string) => new UserError(`${path} ${fact}`, 'save one with chartsync plan --out FILE');
  let content: unknown;
  try {
    if (statSync(path).size <= MAX_PLAN_BYTES) content = JSON.parse(decodeText(readFileSync(path)));
  } catch (thrown) {
    throw refuse(isSystemError(thrown) ? `cannot be read (${thrown.code})` : 'is not JSON, or is cut short');
  }
  if (!isMap(content)) throw refuse('is not a plan, or is over 256 MiB');
  if (Number(content.formatVersion) > 1) throw refuse('is a plan of a newer chartsync');
  const { data } = planSchema.safeParse(content);
  if (!data) throw refuse('is not a plan');
  if (!data.seal) throw refuse('is the report of a run, and cannot be applied');
  if (content.checksum !== computeChecksum(content)) throw refuse('was edited after it was saved');
  return { ...data, seal: data.seal };
}

export function savedOptions({ seal, environment }: SavedPlan): Partial<Options> {
  const options = readOptions(
    'apply',
    ({ name, policy }) => (policy ? seal.options[name] : undefined),
    ({ name }) => `the saved plan's ${name}`,
  );
  return { ...options, ...(environment && { env: environment }) };
}

/** Throws unless carrying out `plan` is carrying out what was reviewed. */
export function assertStillTrue(saved: SavedPlan, plan: Plan, inputs: PlanInputs): void {
  const refuse = (fact: string) => new UserError(`the saved plan is refused: ${fact}`, 'plan again');
  if (saved.environment !== plan.environment) {
    const [then, now] = [saved, plan].map(({ environment }) =>
      environment ? `--env ${environment}` : 'no environment',
    );
    throw refuse(`it was made with ${then}, and this run has ${now}`);
  }
  if (saved.target?.kind !== plan.target?.kind || saved.target?.name !== plan.target?.name) {
    throw refuse(`it is for ${saved.target?.name}, not ${plan.target?.name}`);
  }
  const { salt, repository, target } = saved.seal;
  if (fingerprint(inputs.repository, salt) !== repository) throw refuse('the repository has changed since');
  const entries = ({ changes }: Plan) =>
    new Map(changes.map(({ name, action, push }) => [name, `${action}${push ? ' with a push' : ''}`]));
  const [then, now] = [entries(saved), entries(plan)];
  const differences = [...new Set([...then.keys(), ...now.keys()])]
    .filter((name) => then.get(name) !== now.get(name))
    .map((name) => `${name} was ${then.get(name) ?? 'not in it'} and is now ${now.get(name) ?? 'not in it'}`);
  if (differences.length > 0) throw refuse(`the target or the options have changed since (${listSome(differences)})`);
  if (fingerprint(inputs.target, salt) !== target) throw refuse('the target has changed since');
}
