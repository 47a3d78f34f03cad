import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { EPINIO_API } from './installation.js';
import { waitFor } from './process.js';
import { ROOT } from './tools.js';

/** TEST_CRDS_DIR names a folder of other CRDs, such as those of an Epinio release. */
export async function installCrds(cluster) {
  const dir = process.env.TEST_CRDS_DIR || join(ROOT, 'test/support/crds');
  for (const file of readdirSync(dir).filter((name) => /\.ya?ml$/.test(name))) {
    await cluster.apply(readFileSync(join(dir, file), 'utf8'));
  }
  await waitFor(async () => {
    const served = (await cluster.tryApi('GET', EPINIO_API)).body.resources?.map(({ name }) => name) ?? [];
    const listed = async (name) =>
      served.includes(name) && (await cluster.tryApi('GET', `${EPINIO_API}/${name}`)).status === 200;
    return (await listed('apps')) && listed('appcharts');
  }, 'the CRDs');
}
