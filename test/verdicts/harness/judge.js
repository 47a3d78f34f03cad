import pLimit from 'p-limit';
import { publish, verdictsAt } from './plans.js';
import { sceneOf } from './scene.js';
import { realDeploys } from './truth.js';

const SCENES_IN_A_PLAN = 40;
let count = 0;

function batchesOf(scenes) {
  return [...new Set(scenes.map(({ epinio }) => epinio))].flatMap((version) => {
    const same = scenes.filter(({ epinio }) => epinio === version);
    const length = Math.ceil(same.length / SCENES_IN_A_PLAN);
    return Array.from({ length }, (_, batch) => same.filter((_, index) => index % length === batch));
  });
}

/**
 * Gives each case with its `truth`, from real deploys, and its `verdicts` by level, from real plans. The plans come
 * first, since the deploys change the cluster. Cases run side by side, each in its own namespace.
 */
export async function judge({ cluster, sites }, cases, levels) {
  const deploys = realDeploys(cluster);
  // Helm mostly waits, and an apply holds the installation's lock.
  const [deploying, applying] = [pLimit(12), pLimit(1)];

  async function isPrepared(scene) {
    const failure = await deploying(() => deploys.prepare(scene));
    if (failure && !scene.mayNotInstall) throw new Error(`${scene.name}: the first install failed: ${failure}`);
    return !failure;
  }

  /** A good chart can be deployed again. Any other is tried in a second namespace, without the change. */
  async function truthOf(scene, original) {
    const outcome = await deploys.outcome(scene);
    const isFromGoodChart = !original.live && !original.deployed && typeof original.chart !== 'object';
    if (outcome.truth !== 'breaking' || isFromGoodChart) return outcome;
    const twin = sceneOf(original, `${scene.id}-twin`);
    await deploys.prepare(twin);
    const unchanged = await deploys.outcome(twin, twin.live ?? twin.deployed);
    return unchanged.truth === 'breaking' ? { ...outcome, truth: 'broken anyway' } : outcome;
  }

  async function judgeBatch(batch) {
    const site = sites[batch[0].epinio];
    // An apply refuses to write when an app appears meanwhile.
    await applying(() => publish(site, batch));
    const prepared = await Promise.all(batch.map(isPrepared));
    const scenes = batch.filter((_, index) => prepared[index]);
    const byLevel = await Promise.all(levels.map((level) => verdictsAt(level, site, scenes)));
    return deploying.map(scenes, async (scene, index) => {
      const { kind, name, expected } = scene;
      const verdicts = Object.fromEntries(levels.map((level, at) => [level, byLevel[at][index]]));
      return { kind, name, expected, verdicts, ...(await truthOf(scene, originals.get(scene))) };
    });
  }

  const originals = new Map(cases.map((each) => [sceneOf(each, `case-${++count}`), each]));
  try {
    return (await pLimit(2).map(batchesOf([...originals.keys()]), judgeBatch)).flat();
  } finally {
    deploys.stop();
  }
}
