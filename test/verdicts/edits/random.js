import { createHash } from 'node:crypto';
import { CHARTS } from '../harness/charts.js';
import { CURRENT, NAMESPACES, REUSING } from '../harness/scene.js';
import { mutation } from './mutators.js';
import { INTENTIONS } from './realistic.js';

function randomFor(seed) {
  let count = 0;
  const below = (limit) => createHash('sha1').update(`${seed} ${count++}`).digest().readUInt32BE() % limit;
  return { below, pick: (choices) => choices[below(choices.length)] };
}

function intention(files, random) {
  const [title, editOf] = random.pick(Object.entries(INTENTIONS));
  const chosen = [];
  const pick = (...choices) => {
    chosen.push(random.below(choices.length));
    return choices[chosen.at(-1)];
  };
  const change = editOf(pick, files);
  return { name: `${title} (ways ${chosen.join(', ')})`, change };
}

/** `count` edits of the good charts, half slips and half realistic. A smaller count gives the first of a larger one. */
export function randomCases(seed, count) {
  return Array.from({ length: count }, (_, index) => {
    const random = randomFor(`${seed} ${index}`);
    const chart = random.pick(Object.keys(CHARTS));
    const namespace = random.pick(Object.keys(NAMESPACES));
    const epinio = random.pick([REUSING, CURRENT]);
    const apps = [random.pick([{}, { instances: 2, settings: { size: '4', tier: 'gold' } }])];
    const [kind, edit] = index % 2 ? ['Realistic edits', intention] : ['Slips', mutation];
    const { name, change } = edit(CHARTS[chart], random);
    return { kind, name: `${name}, in ${chart}, ${namespace}, ${epinio}`, chart, namespace, epinio, apps, change };
  });
}
