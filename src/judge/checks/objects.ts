// Can Helm create each object? Its kind has to be served, its content valid, and its name free.
import { type KubeObject, objectKey } from '../../kube/objects.ts';
import { validatorFor } from '../../kube/validator.ts';
import { at, type Data, listAt, textAt } from '../../lib/data.ts';
import { type Finding, failure, fault, limit, risk } from '../../model/finding.ts';
import { SEVERITIES } from '../../model/rule-ids.ts';
import {
  type Attempt,
  annotationList,
  apiVersionOf,
  type CheckResult,
  type Claim,
  findCollection,
  findPair,
  findPhase,
  gather,
  identify,
  isHookDeleted,
  isOwnedBy,
  isReadable,
  namespaceOf,
  nameTaken,
  readList,
  readObject,
  type ServerVerdicts,
} from './check.ts';

export function checkServed(attempt: Attempt): Finding[] {
  const { evidence, release, redactor } = attempt;
  if (!evidence) return [];
  const isMissing = (object: KubeObject) => object.kind && apiVersionOf(object) && !findCollection(object, attempt);
  const typeOf = (object: KubeObject) => `${apiVersionOf(object)} ${object.kind}`;
  const sent = attempt.objects.filter((object) => findPhase(object, release) && isMissing(object));
  const left = attempt.old.filter(
    (object) => !object.isHook && isMissing(object) && !sent.some((each) => typeOf(each) === typeOf(object)),
  );
  return [...sent, ...left].map((object) => {
    const what = `${redactor.maskServerMessage(apiVersionOf(object), {})} for the ${redactor.name(object)}`;
    if (evidence.facts.unlisted.includes(apiVersionOf(object))) {
      return failure('no-answer', `the cluster does not say whether it serves ${what}`);
    }
    // Helm installs what is under `crds/` with a new release, and not in an upgrade.
    if (attempt.hasOwnCrds && !release.isUpgrade) {
      return limit('no-answer', `the cluster cannot judge ${what} before the chart's CRDs are installed`);
    }
    const [fact, wayOut] = sent.includes(object)
      ? [`the cluster does not serve ${what}`, 'use a version that it serves, or install the CRD']
      : [
          `the cluster no longer serves ${what} of the deployed release, so Helm cannot upgrade it`,
          'fix the release with helm mapkubeapis',
        ];
    return fault('api-not-served', typeOf(object), fact, wayOut);
  });
}

/** What the API server would call invalid, for the objects that it did not judge. */
export async function checkValidity(attempt: Attempt, verdicts: ServerVerdicts): Promise<Finding[]> {
  const { release, redactor, evidence } = attempt;
  const objects = attempt.objects.filter((object) => !verdicts.has(object));
  if (objects.length === 0) return [];
  const violations = await validatorFor(evidence).check(objects, {
    namespace: release.namespace,
    quote: redactor.maskAlways,
  });
  // With a cluster, its own list of kinds has said what is not served.
  const invalid = violations.filter(
    ({ rule }) => SEVERITIES[rule] === 'error' && !(evidence && rule === 'api-unserved'),
  );
  // Without the cluster's schemas, the validator has only the built-in ones.
  const served = new Set(objects.filter((object) => findCollection(object, attempt)).map(apiVersionOf));
  const schemas = await Promise.all([...served].map((apiVersion) => evidence?.cluster.schemasOf(apiVersion)));
  return [
    ...invalid.map(({ fact, source, advice, field }) =>
      fault('object-invalid', `${field && identify(field.object, attempt)} ${fact}`, `${fact} (${source})`, advice),
    ),
    ...schemas.flatMap((read) => read?.gap ?? []),
  ];
}

// Names, and node ports

function listNodePorts(service: Data): string[] {
  const ports = listAt(service, 'spec', 'ports').map((port) => textAt(port, 'nodePort'));
  return [...new Set(ports)].filter((port) => Number(port) > 0);
}

function newNodePorts(object: KubeObject, attempt: Attempt): string[] {
  const { before, isUpdate } = findPair(object, attempt);
  const held = before && isUpdate ? listNodePorts(before.body) : [];
  return object.kind === 'Service' ? listNodePorts(object.body).filter((port) => !held.includes(port)) : [];
}

const runsAt = (hook: KubeObject, event: string) =>
  annotationList(hook, 'helm.sh/hook').some((each) => each.endsWith(event));

/** A hook has none of Helm's ownership marks, and stays after the deploy unless its policy deletes it. */
function checkLeftovers(object: KubeObject, attempt: Attempt, isTried: boolean): Finding[] {
  const { old, release, redactor } = attempt;
  if (object.isHook && isHookDeleted(object, 'before-hook-creation')) return [];
  const earlier = old.find((each) => objectKey(each, release.namespace) === objectKey(object, release.namespace));
  const isLeft = earlier?.isHook
    ? !isHookDeleted(earlier, 'hook-succeeded') && (runsAt(earlier, '-install') || runsAt(earlier, '-upgrade'))
    : earlier && findPhase(object, release) === 'pre';
  const name = () => redactor.name(object);

  if (earlier && isLeft && !isTried) {
    const [fact, wayOut] = object.isHook
      ? [
          `the ${name()} is there from the last deploy, and its policy does not delete it first`,
          'add before-hook-creation to helm.sh/hook-delete-policy',
        ]
      : [`the ${name()} was a hook, and Helm may not take over what a hook left behind`, 'give it another name'];
    const mayBeGone =
      at(earlier.body, 'spec', 'ttlSecondsAfterFinished') !== undefined ||
      (earlier.isHook && !runsAt(earlier, '-install'));
    return [
      mayBeGone ? risk(`the deploy may fail: ${fact}`) : fault('name-taken', identify(object, attempt), fact, wayOut),
    ];
  }
  const staysForGood =
    object.isHook && !isLeft && !isHookDeleted(object, 'hook-succeeded') && runsAt(object, '-upgrade');
  return staysForGood ? [risk(`Helm never deletes the hook ${name()}, so the second deploy with it may fail`)] : [];
}

/** What a dry run would have said about the place of a new object. */
async function checkPlace(object: KubeObject, attempt: Attempt): Promise<Finding[]> {
  const { objects, old, release, redactor } = attempt;
  const namespace = findCollection(object, attempt)?.namespace;
  const found: Finding[] = [];
  const isKnown =
    namespace === release.namespace ||
    objects.some(({ kind, name }) => kind === 'Namespace' && name === namespace) ||
    old.some((each) => !each.isHook && namespaceOf(each, attempt) === namespace);
  if (namespace && !isKnown) {
    const read = await readObject(attempt, 'Namespace', '', namespace);
    const fact = `the ${redactor.name(object)} is for the namespace ${redactor.maskAlways(namespace)}, which does not exist`;
    if (read.gap) found.push(read.gap);
    else if (!read.value) found.push(fault('reference-missing', `Namespace ${namespace}`, fact, 'create it first'));
  }
  const { kind, group, name, isHook } = object;
  const isBuiltIn = group === '' || group.endsWith('.k8s.io');
  // With lookup, a chart can leave out an object that exists.
  if (isBuiltIn && isReadable(kind) && !isHook && !attempt.isNamedAnew(object) && !attempt.isGuessed(object)) {
    const read = await readObject(attempt, kind, namespaceOf(object, attempt), name);
    if (read.gap) found.push(read.gap);
    else if (read.value && !isOwnedBy(read.value, release)) found.push(nameTaken(object, attempt));
  }
  return found;
}

async function checkNodePorts(object: KubeObject, attempt: Attempt): Promise<Finding[]> {
  const wanted = newNodePorts(object, attempt);
  if (wanted.length === 0) return [];
  const services = await readList(attempt, 'Service');
  if (services.gap) return [services.gap];
  const isItself = (live: Data) =>
    textAt(live, 'metadata', 'name') === object.name &&
    textAt(live, 'metadata', 'namespace') === namespaceOf(object, attempt);
  const taken = services.value.filter((live) => !isItself(live)).flatMap(listNodePorts);
  const fact = `another Service has the node port of the ${attempt.redactor.name(object)}`;
  return wanted
    .filter((port) => taken.includes(port))
    .map((port) => fault('node-port-taken', port, fact, 'leave nodePort out'));
}

/** What only one app can have. Each app alone passes every check, and the second to deploy fails. */
function newClaims(attempt: Attempt): Claim[] {
  const { release, redactor } = attempt;
  const objects = attempt.objects.filter((object) => !object.isHook && !attempt.isNamedAnew(object));
  // With lookup, a chart can leave out an object that another app has made.
  const names = objects
    .filter((object) => !attempt.usesLookup(object) && !findPair(object, attempt).isUpdate)
    .map((object): Claim => {
      const place = findCollection(object, attempt);
      const key = place
        ? [object.group, object.kind, place.namespace, object.name].join('/')
        : objectKey(object, release.namespace);
      const fact = `several apps get the ${redactor.name(object)} under one name, but Helm lets only one own it`;
      const isClusterWide = place !== undefined && place.namespace !== release.namespace;
      return { kind: 'claim', key, isClusterWide, fault: fault('name-taken', key, fact, "put the app's name in it") };
    });
  const ports = objects.flatMap((object) =>
    newNodePorts(object, attempt).map((key): Claim => {
      const fact = `several Services get the node port of the ${redactor.name(object)}, but only one can have it`;
      return {
        kind: 'claim',
        key,
        isClusterWide: true,
        fault: fault('node-port-taken', key, fact, 'leave nodePort out'),
      };
    }),
  );
  // Two objects of one name in one app are invalid, and contest nothing.
  return [...new Map(names.map((claim) => [claim.key, claim])).values(), ...ports];
}

export async function checkNames(attempt: Attempt, verdicts: ServerVerdicts): Promise<CheckResult[]> {
  const sent = attempt.objects.filter((object) => findPhase(object, attempt.release));
  const named = sent.filter((object) => object.name && !attempt.isNamedAnew(object));
  const untried = sent.filter((object) => !verdicts.has(object));
  const created = untried.filter((object) => !findPair(object, attempt).isUpdate);
  return [
    ...named.flatMap((object) => checkLeftovers(object, attempt, verdicts.has(object))),
    ...(await gather(created, (object) => checkPlace(object, attempt))),
    ...(await gather(untried, (object) => checkNodePorts(object, attempt))),
    ...newClaims(attempt),
  ];
}
