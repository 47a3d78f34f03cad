// Turns what the API server said of an object into findings that hold none of the object's secrets.

import type { KubeObject } from '../../kube/objects.ts';
import type { Refusal } from '../../model/cluster.ts';
import type { BreakCode, Fault } from '../../model/finding.ts';
import { failure, fault, limit } from '../../model/finding.ts';
import type { Found } from './check.ts';
import { type Attempt, MOVE_APPS } from './check.ts';

const MAX_CAUSES = 3;
const MAX_VALUE_LENGTH = 70;

/** The server repeats the value that it refuses, which can be a whole object. */
const VALUE =
  /(Invalid value|Duplicate value|Unsupported value|Not found): ("(?:[^"\\]|\\.)*"|[\w.&*[\]]*[{[].*[}\]]|[^\s:]+)/s;
const SUBJECT = /^[\w.]+ "[^"]*" is (forbidden|invalid): /;
const IMMUTABLE =
  /immutable|updates to \w+ spec|may not change|cannot change|pod updates may not|less than (previous|status)/;

export function wordsOfServer(message: string, object: KubeObject, { redactor, old, release }: Attempt): string {
  const about = [
    object.body,
    old.filter(({ kind }) => kind === object.kind).map(({ body }) => body),
    release.epinio.env,
  ];
  const text = message.replace(SUBJECT, '').split('\n')[0] ?? '';
  const match = VALUE.exec(text);
  if (!match) return redactor.prose(text, about);
  const [whole, label = '', value = ''] = match;
  const [head, tail] = [text.slice(0, match.index), text.slice(match.index + whole.length)];
  const shown = value.length > MAX_VALUE_LENGTH || /[{[]/.test(value) ? '' : ` ${redactor.quote(value)}`;
  return `${redactor.prose(head, about)}${label.toLowerCase()}${shown}${redactor.prose(tail, about)}`;
}

function codeOf(message: string, otherwise: BreakCode): BreakCode {
  if (IMMUTABLE.test(message)) return 'immutable-field';
  if (/port is already allocated/.test(message)) return 'node-port-taken';
  return /exceeded quota/.test(message) ? 'quota-exceeded' : otherwise;
}

/** `subject` is what was refused, such as `a Pod of the Deployment (…)`. */
export function faultsOf(
  refusal: Refusal,
  object: KubeObject,
  attempt: Attempt,
  subject: string,
  code?: BreakCode,
): Fault[] {
  const causes = refusal.causes.length > 0 ? refusal.causes : [{ field: '', message: refusal.message }];
  return causes.slice(0, MAX_CAUSES).map(({ field, message }) => {
    // Positions in a list differ from app to app, and a key can be the name of a variable.
    const general = field.replace(/\[\d+\]/g, '[]').replace(/^patch$|^<nil>$/, '');
    const path = attempt.redactor.prose(general, [
      attempt.release.epinio.env.map(Object.values),
      [...general.matchAll(/\[[^\]]+/g)],
    ]);
    const words = wordsOfServer(message, object, attempt);
    const found = codeOf(message, code ?? (field ? 'object-invalid' : 'object-refused'));
    const about = `${object.kind} ${path || words.replace(/"[^"]*"|\d+/g, '').slice(0, 60)}`;
    const fact = `the API server refuses ${subject}: ${path && `${path}: `}${words}`;
    return fault(found, about, fact, found === 'immutable-field' ? MOVE_APPS : undefined);
  });
}

/** For a refusal that says nothing about the chart. */
export function addGap(found: Found[], refusal: Refusal, subject: string, { redactor, objects }: Attempt): void {
  if (refusal.kind === 'denied') {
    found.push(limit('no-rights', `this identity may not ask about ${subject}`, 'grant that as examples/rbac does'));
  } else {
    const said = redactor.prose(refusal.message, objects);
    found.push(failure('no-answer', `the cluster gave no verdict on ${subject}: ${said}`));
  }
}
