// What the API server refuses in a Pod template.
import { at, listAt, mapAt, textAt } from '../../lib/data.ts';
import { containerPath, type Workload } from '../../render/workload.ts';
import type { FieldPath } from '../locate.ts';
import {
  amountOf,
  DNS_LABEL,
  type Fault,
  isPort,
  isText,
  notAPort,
  notText,
  type Quote,
  textFaults,
} from './formats.ts';

const PORT_NAME = /^(?=.{1,15}$)(?=.*[a-z])[a-z0-9]+(-[a-z0-9]+)*$/;

function* nameFaults(what: string, items: unknown[], pathOf: (index: number) => FieldPath): Iterable<Fault> {
  const names = items.map((item) => at(item, 'name'));
  for (const [index, name] of names.entries()) {
    const path = [...pathOf(index), 'name'];
    if (typeof name !== 'string' || !DNS_LABEL.test(name)) {
      yield [
        path,
        {
          fact: `${what} name is not valid`,
          advice: 'keep to a string of 63 lower-case letters, digits and inner "-"',
        },
      ];
    } else if (names.indexOf(name) < index)
      yield [path, { fact: `${what} name is used twice`, advice: 'make each distinct' }];
  }
}

/** Paths are from the container. */
function* containerFaults(container: unknown, volumes: ReadonlySet<string>, quote: Quote): Iterable<Fault> {
  if (!textAt(container, 'image')) yield [['image'], { fact: 'container has no image', advice: 'give it one' }];
  for (const [index, entry] of listAt(container, 'env').entries()) {
    if (!isText(at(entry, 'value'))) yield [['env', index, 'value'], notText('env value')];
  }
  for (const key of ['command', 'args']) {
    if (!listAt(container, key).every(isText)) yield [[key], notText('argument')];
  }
  for (const [index, port] of listAt(container, 'ports').entries()) {
    if (!isPort(at(port, 'containerPort'))) yield [['ports', index, 'containerPort'], notAPort('containerPort')];
    if (!PORT_NAME.test(textAt(port, 'name') || 'none')) {
      yield [['ports', index, 'name'], { fact: 'port name is not valid', advice: 'keep to 15 letters and "-"' }];
    }
  }
  for (const key of ['requests', 'limits']) {
    for (const [name, quantity] of Object.entries(mapAt(container, 'resources', key))) {
      if (!Number.isNaN(amountOf(quantity))) continue;
      yield [
        ['resources', key, name],
        { fact: `${key}.${quote(name)} is not a quantity`, advice: 'write something like 512Mi or 100m' },
      ];
    }
  }
  for (const [index, mount] of listAt(container, 'volumeMounts').entries()) {
    const name = textAt(mount, 'name');
    if (volumes.has(name)) continue;
    yield [
      ['volumeMounts', index, 'name'],
      { fact: `volumeMount ${quote(name)} has no volume`, advice: 'add it under volumes' },
    ];
  }
}

export function* podFaults(workload: Workload, quote: Quote): Iterable<Fault> {
  const { object, pod, podPath, labels, containers } = workload;
  const volumes = listAt(pod, 'spec', 'volumes');
  const metadata = [...podPath, 'metadata'];
  yield* textFaults(labels, [...metadata, 'labels'], 'Pod label', quote);
  yield* textFaults(at(pod, 'metadata', 'annotations'), [...metadata, 'annotations'], 'Pod annotation', quote);
  yield* nameFaults('container', containers, (index) => containerPath(workload, containers[index]));
  yield* nameFaults('volume', volumes, (index) => [...podPath, 'spec', 'volumes', index]);
  const mountable = new Set([
    ...volumes.map((volume) => textAt(volume, 'name')),
    ...listAt(object.body, 'spec', 'volumeClaimTemplates').map((claim) => textAt(claim, 'metadata', 'name')),
  ]);
  for (const container of containers) {
    for (const [path, text] of containerFaults(container, mountable, quote)) {
      yield [[...containerPath(workload, container), ...path], text];
    }
  }
}
