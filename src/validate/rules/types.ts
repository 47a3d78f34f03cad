// What the API server demands of fields together, which no schema says. Each rule runs wherever its type occurs.
import { type Data, listAt, mapAt } from '../../lib/data.ts';
import { type Fault, fault } from '../finding.ts';
import { bytesOf, keyFaults, type TypeRule } from './common.ts';
import { CONTAINER_RULES } from './containers.ts';
import { CONTROLLER_RULES } from './controllers.ts';
import { NETWORK_RULES } from './network.ts';
import { POD_RULES } from './pods.ts';

const KIB = 1024;

function* metadata(value: Data): Iterable<Fault> {
  yield* keyFaults(value, 'labels', 'label-key');
  yield* keyFaults(value, 'annotations', 'label-key', (key) => key.toLowerCase());
  if (bytesOf(mapAt(value, 'annotations')) > 256 * KIB) {
    yield fault(['annotations'], 'hold over 256 KiB', 'annotate with a checksum in place of the content');
  }
}

function* entries(value: Data, plain: string, encoded: string): Iterable<Fault> {
  for (const field of [plain, encoded]) yield* keyFaults(value, field, 'data-key');
  if (bytesOf(mapAt(value, plain)) + bytesOf(mapAt(value, encoded), 'base64') > KIB * KIB) {
    yield fault([], 'holds over 1 MiB', 'put the content in the image');
  }
}

function* policyRule(rule: Data): Iterable<Fault> {
  if (listAt(rule, 'nonResourceURLs').length > 0) return;
  for (const key of ['apiGroups', 'resources']) {
    if (listAt(rule, key).length === 0) yield fault([], `lacks ${key}`, 'add them, with "" for the core group');
  }
}

const RULES: Record<string, TypeRule> = {
  ...CONTAINER_RULES,
  ...POD_RULES,
  ...CONTROLLER_RULES,
  ...NETWORK_RULES,
  ObjectMeta: metadata,
  ConfigMap: (value) => entries(value, 'data', 'binaryData'),
  Secret: (value) => entries(value, 'stringData', 'data'),
  PolicyRule: policyRule,
};

export function typeFaults(type: string, value: Data): Iterable<Fault> {
  return RULES[type]?.(value) ?? [];
}
